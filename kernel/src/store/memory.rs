//! A store that lives as long as its process.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Mutex;
use std::time::Duration;

use super::{EventStore, Key, StoreError, Subscribers, SubscriptionId};
use crate::{Event, Snapshot, lock};

/// Keeps a map of logs for each tenant.
#[derive(Debug, Default)]
pub struct MemoryStore {
    tenants: Mutex<BTreeMap<String, BTreeMap<String, Log>>>,
    subscribers: Subscribers,
}

#[derive(Debug, Default)]
struct Log {
    events: Vec<Event>,
    snapshot: Option<Snapshot>,
}

impl MemoryStore {
    fn with_log<T: Default>(
        &self,
        key: Key<'_>,
        visit: impl FnOnce(&mut Log) -> T,
    ) -> Result<T, StoreError> {
        let mut tenants = lock(&self.tenants);
        Ok(tenants
            .get_mut(key.tenant)
            .and_then(|logs| logs.get_mut(key.execution))
            .map(visit)
            .unwrap_or_default())
    }
}

impl EventStore for MemoryStore {
    fn append(&self, key: Key<'_>, events: &[Event]) -> Result<(), StoreError> {
        let Some(first) = events.first() else { return Ok(()) };
        if !events.is_sorted_by(|earlier, later| earlier.sequence < later.sequence) {
            return Err(StoreError::Conflict);
        }
        let mut tenants = lock(&self.tenants);
        let log =
            tenants.entry(key.tenant.into()).or_default().entry(key.execution.into()).or_default();
        if log.events.last().is_some_and(|last| first.sequence <= last.sequence) {
            return Err(StoreError::Conflict);
        }
        log.events.extend_from_slice(events);
        self.subscribers.publish(key, events);
        Ok(())
    }

    fn read(&self, key: Key<'_>, from: u64) -> Result<Vec<Event>, StoreError> {
        self.with_log(key, |log| {
            let start = log.events.partition_point(|event| event.sequence < from);
            log.events.split_at(start).1.to_vec()
        })
    }

    fn list(&self, tenant: &str, from: &str, limit: usize) -> Result<Vec<String>, StoreError> {
        let tenants = lock(&self.tenants);
        let Some(logs) = tenants.get(tenant) else { return Ok(Vec::new()) };
        let rest = logs.range::<str, _>((Bound::Included(from), Bound::Unbounded));
        Ok(rest.take(limit).map(|(execution, _)| execution.clone()).collect())
    }

    fn delete(&self, key: Key<'_>) -> Result<(), StoreError> {
        if let Some(logs) = lock(&self.tenants).get_mut(key.tenant) {
            logs.remove(key.execution);
        }
        Ok(())
    }

    fn truncate(&self, key: Key<'_>, through: u64) -> Result<(), StoreError> {
        self.with_log(key, |log| {
            let last = log.events.last().map(|event| event.sequence);
            log.events.retain(|event| {
                !(1..=through).contains(&event.sequence) || Some(event.sequence) == last
            });
        })
    }

    fn save_snapshot(&self, key: Key<'_>, snapshot: &Snapshot) -> Result<(), StoreError> {
        self.with_log(key, |log| {
            if log.snapshot.as_ref().is_none_or(|kept| kept.sequence <= snapshot.sequence) {
                log.snapshot = Some(snapshot.clone());
            }
        })
    }

    fn load_snapshot(&self, key: Key<'_>) -> Result<Option<Snapshot>, StoreError> {
        self.with_log(key, |log| log.snapshot.clone())
    }

    fn subscribe(&self, key: Key<'_>) -> Result<SubscriptionId, StoreError> {
        Ok(self.subscribers.add(key))
    }

    fn poll(
        &self,
        subscription: SubscriptionId,
        _wait: Duration,
    ) -> Result<Vec<Event>, StoreError> {
        Ok(self.subscribers.take(subscription))
    }

    fn unsubscribe(&self, subscription: SubscriptionId) -> Result<(), StoreError> {
        self.subscribers.remove(subscription);
        Ok(())
    }
}
