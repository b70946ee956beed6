//! A store adapter under the kernel. What the store does not declare is made up for here.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, Value};
use tenter_engine::subject::{Lost, Part};
use tenter_engine::{Error, lock};
use tenter_kernel::store::{EventStore, Key, StoreError, SubscriptionId, copies};
use tenter_kernel::{Event, Snapshot};

use super::Host;
use crate::suites::store::{Capability, Reply, Request, StoreSuite};

pub struct OutsideStore {
    part: Part<StoreSuite>,
    written: Mutex<Written>,
    /// Whether anything was written since the last `settle`.
    is_unsettled: AtomicBool,
}

/// What this case has written.
#[derive(Default)]
struct Written {
    next_sequence: BTreeMap<(String, String), u64>,
    subscriptions: u64,
}

impl OutsideStore {
    pub fn start(command: &[String], timeout: Option<Duration>) -> Result<Self, Lost> {
        Ok(Self {
            part: Part::start(command, timeout)?,
            written: Mutex::default(),
            is_unsettled: AtomicBool::new(false),
        })
    }

    pub fn into_host(self) -> Host {
        let (name, can_subscribe, store) = (
            format!("tenter-kernel on {}", self.part.hello.name),
            self.has(Capability::Subscribe),
            Arc::new(self),
        );
        let mut host = Host::new(
            &name,
            Box::new(move |open| {
                *lock(&store.written) = Written::default();
                store.part.open(open).map(|()| store.clone() as Arc<dyn EventStore>)
            }),
        );
        host.capabilities
            .retain(|capability| *capability != crate::Capability::Subscribe || can_subscribe);
        host
    }

    fn has(&self, capability: Capability) -> bool {
        self.part.capabilities.has(capability)
    }

    fn call(&self, request: &Request) -> Result<Reply, StoreError> {
        let must_settle = self.has(Capability::Settle) && request.reads();
        if must_settle && self.is_unsettled.swap(false, Ordering::Relaxed) {
            self.call(&Request::Settle {})?;
        }
        self.is_unsettled.fetch_or(request.is_write(), Ordering::Relaxed);
        self.part.call(request).map(Reply::bare).map_err(|error| match error {
            Error::Conflict(_) => StoreError::Conflict,
            Error::Refused(cause) | Error::Denied(cause) => StoreError::Refused(cause),
            Error::Unavailable(cause) => StoreError::Unavailable(cause),
            Error::Internal(cause) | Error::NotFound(cause) => StoreError::Failed(cause),
        })
    }

    fn names(&self, key: Key<'_>) -> (String, String) {
        (self.part.terms.tenant(key.tenant), key.execution.to_owned())
    }

    fn events(&self, request: &Request) -> Result<Vec<Event>, StoreError> {
        if let Reply::Events { events } = self.call(request)? { Ok(events) } else { Err(damaged()) }
    }

    fn next_sequence(&self, key: Key<'_>) -> u64 {
        lock(&self.written).next_sequence.get(&self.names(key)).copied().unwrap_or(0)
    }
}

fn damaged() -> StoreError {
    StoreError::Failed("the store returned something that it was not given".into())
}

impl EventStore for OutsideStore {
    fn append(&self, key: Key<'_>, events: &[Event]) -> Result<(), StoreError> {
        let ((tenant, execution), next) = (self.names(key), self.next_sequence(key));
        let Some((first, last)) = events.first().zip(events.last()) else { return Ok(()) };
        if first.sequence < next && !self.has(Capability::AppendOnly) {
            return Err(StoreError::Conflict);
        }
        if self.has(Capability::Batch) && events.len() > 1 {
            self.call(&Request::AppendBatch { tenant, execution, events: events.into() })?;
        } else {
            events.iter().cloned().map(Arc::new).try_for_each(|event| {
                self.call(&Request::Append {
                    tenant: tenant.clone(),
                    execution: execution.clone(),
                    event,
                })
                .map(drop)
            })?;
        }
        lock(&self.written).next_sequence.insert(self.names(key), last.sequence + 1);
        Ok(())
    }

    fn read(&self, key: Key<'_>, from: u64) -> Result<Vec<Event>, StoreError> {
        let (tenant, execution) = self.names(key);
        self.events(&Request::Read { tenant, execution, from })
    }

    fn list(&self, tenant: &str, from: &str, limit: usize) -> Result<Vec<String>, StoreError> {
        let tenant = &self.part.terms.tenant(tenant);
        let mut all = match self
            .has(Capability::List)
            .then(|| self.call(&Request::List { tenant: tenant.to_owned() }))
            .transpose()?
        {
            Some(Reply::Executions { executions, .. }) => executions,
            _ => lock(&self.written)
                .next_sequence
                .keys()
                .filter(|(own, _)| own == tenant)
                .map(|(_, execution)| execution.clone())
                .collect(),
        };
        all.sort();
        Ok(all.into_iter().filter(|execution| execution.as_str() >= from).take(limit).collect())
    }

    fn delete(&self, key: Key<'_>) -> Result<(), StoreError> {
        let (tenant, execution) = self.names(key);
        lock(&self.written).next_sequence.remove(&self.names(key));
        self.call(&Request::Delete { tenant, execution }).map(drop)
    }

    fn truncate(&self, key: Key<'_>, through: u64) -> Result<(), StoreError> {
        let (tenant, execution) = self.names(key);
        self.call(&Request::Truncate { tenant, execution, through }).map(drop)
    }

    /// Snapshots only save work, so a store without them loses nothing.
    fn save_snapshot(&self, key: Key<'_>, snapshot: &Snapshot) -> Result<(), StoreError> {
        let (tenant, execution) = self.names(key);
        self.has(Capability::Snapshots)
            .then(|| {
                self.call(&Request::SaveSnapshot { tenant, execution, snapshot: snapshot.clone() })
            })
            .transpose()
            .map(drop)
    }

    fn load_snapshot(&self, key: Key<'_>) -> Result<Option<Snapshot>, StoreError> {
        let (tenant, execution) = self.names(key);
        match self
            .has(Capability::Snapshots)
            .then(|| self.call(&Request::LoadSnapshot { tenant, execution }))
            .transpose()?
        {
            Some(Reply::Snapshot { snapshot }) => Ok(snapshot),
            Some(_) => Err(damaged()),
            None => Ok(None),
        }
    }

    fn subscribe(&self, key: Key<'_>) -> Result<SubscriptionId, StoreError> {
        let ((tenant, execution), mut written) = (self.names(key), lock(&self.written));
        written.subscriptions += 1;
        self.call(&Request::Subscribe {
            tenant,
            execution,
            subscription: format!("s{}", written.subscriptions),
        })
        .map(|_| SubscriptionId(written.subscriptions))
    }

    fn poll(
        &self,
        SubscriptionId(number): SubscriptionId,
        wait: Duration,
    ) -> Result<Vec<Event>, StoreError> {
        self.events(&Request::Poll {
            subscription: format!("s{number}"),
            at_least: 0,
            wait_ms: wait.as_millis() as u64,
        })
    }

    /// If the adapter was lost, that has been reported, and its subscriptions are gone with it.
    fn unsubscribe(&self, SubscriptionId(number): SubscriptionId) -> Result<(), StoreError> {
        self.call(&Request::Unsubscribe { subscription: format!("s{number}") }).ok();
        Ok(())
    }

    fn copy_prefix(
        &self,
        from: Key<'_>,
        to: &str,
        through: u64,
        metadata: &Map<String, Value>,
    ) -> Result<(), StoreError> {
        let target = Key { execution: to, ..from };
        if !self.has(Capability::Copy) {
            return self.append(target, &copies(self.read(from, 0)?, to, through, metadata));
        }
        let (tenant, from) = self.names(from);
        self.call(&Request::CopyPrefix {
            tenant,
            from,
            to: to.to_owned(),
            through,
            metadata: metadata.clone(),
        })?;
        lock(&self.written).next_sequence.insert(self.names(target), through + 1);
        Ok(())
    }
}
