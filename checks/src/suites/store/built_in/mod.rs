//! Any of the kernel's stores, as a subject.

mod pool;

use std::collections::HashMap;
use std::slice;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pool::Pool;
use tenter_engine::lock;
use tenter_engine::subject::{Answer, Handler, Hello};
use tenter_kernel::store::{EventStore, Key, SubscriptionId};

use super::{Reply, Request, StoreSuite};
use crate::Capability::{self, *};
use crate::shared::backends::Backend;
use crate::shared::error::of_store;
use crate::{Error, Open};

#[cfg(feature = "cli")]
pub(super) fn subject(
    parts: crate::shared::backends::Parts,
) -> crate::shared::backends::BuiltInSubject {
    let storage = parts.storage;
    let more: &[_] =
        if storage.is_on_disk() { &[Concurrent, Durable, Shared] } else { &[Concurrent] };
    let make = move || Backed::new(&storage.name(), more, storage.backend());
    let target = Arc::new(tenter_engine::subject::Source::in_process(make));
    crate::shared::backends::BuiltInSubject { target, needs_a_process: storage.is_on_disk() }
}

pub struct Backed {
    hello: Hello,
    backend: Backend,
    live: Option<Arc<Live>>,
    pool: Pool,
}

struct Live {
    store: Arc<dyn EventStore>,
    subscriptions: Mutex<HashMap<String, SubscriptionId>>,
}

impl Backed {
    /// `more` names what the storage can do beyond the operations that every kernel store has.
    pub fn new(name: &str, more: &[Capability], backend: Backend) -> Self {
        let operations = [
            AppendOnly,
            Batch,
            List,
            Paging,
            Subscribe,
            Copy,
            Delete,
            Truncate,
            Snapshots,
            BatchConflicts,
        ];
        let hello = Hello::built_in(name, &[&operations, more].concat());
        Self { hello, backend, live: None, pool: Pool::default() }
    }
}

impl Handler<StoreSuite> for Backed {
    fn hello(&self) -> Hello {
        self.hello.clone()
    }

    fn open(&mut self, open: &Open) -> Result<(), tenter_engine::Error> {
        if let Some(old) = self.live.take() {
            for id in lock(&old.subscriptions).values() {
                old.store.unsubscribe(*id).map_err(of_store)?;
            }
        }
        let live = Live { store: (self.backend)(open)?, subscriptions: Mutex::default() };
        self.live = Some(live.into());
        Ok(())
    }

    fn handle(&mut self, request: &Request) -> Answer<StoreSuite> {
        let live = self.live.as_ref().ok_or_else(|| Error::internal("`open` has not been sent"))?;
        let Request::Concurrent { requests } = request else { return Ok(live.handle(request)?) };
        let jobs = requests.iter().cloned().map(|request| {
            let live = Arc::clone(live);
            move || live.handle(&request)
        });
        let answers = self.pool.run_at_once(jobs).into_iter();
        let replies =
            answers.map(|answer| Ok(answer.ok_or_else(|| Error::internal("it panicked"))??));
        Ok(Reply::Concurrent { replies: replies.collect() })
    }
}

impl Live {
    fn handle(&self, request: &Request) -> Result<Reply, Error> {
        let store = &self.store;
        let id_of = |name| {
            lock(&self.subscriptions)
                .get(name)
                .copied()
                .ok_or_else(|| Error::internal("there is no such subscription"))
        };
        match request {
            Request::Append { tenant, execution, event } => {
                store.append(Key { tenant, execution }, slice::from_ref(event))?
            }
            Request::AppendBatch { tenant, execution, events } => {
                store.append(Key { tenant, execution }, events)?
            }
            Request::Read { tenant, execution, from } => {
                return Ok(Reply::Events { events: store.read(Key { tenant, execution }, *from)? });
            }
            Request::List { tenant } => return self.page(tenant, "", usize::MAX),
            Request::ListPage { tenant, cursor, limit } => {
                return self.page(tenant, cursor.as_deref().unwrap_or_default(), *limit);
            }
            Request::Subscribe { tenant, execution, subscription } => {
                let id = store.subscribe(Key { tenant, execution })?;
                lock(&self.subscriptions).insert(subscription.clone(), id);
            }
            Request::Poll { subscription, wait_ms, .. } => {
                return Ok(Reply::Events {
                    events: store.poll(id_of(subscription)?, Duration::from_millis(*wait_ms))?,
                });
            }
            Request::Unsubscribe { subscription } => {
                store.unsubscribe(id_of(subscription)?)?;
                lock(&self.subscriptions).remove(subscription);
            }
            Request::CopyPrefix { tenant, from, to, through, metadata } => {
                store.copy_prefix(Key { tenant, execution: from }, to, *through, metadata)?
            }
            Request::Delete { tenant, execution } => store.delete(Key { tenant, execution })?,
            Request::Truncate { tenant, execution, through } => {
                store.truncate(Key { tenant, execution }, *through)?
            }
            Request::SaveSnapshot { tenant, execution, snapshot } => {
                store.save_snapshot(Key { tenant, execution }, snapshot)?
            }
            Request::LoadSnapshot { tenant, execution } => {
                return Ok(Reply::Snapshot {
                    snapshot: store.load_snapshot(Key { tenant, execution })?,
                });
            }
            Request::Settle {} => {}
            Request::Concurrent { .. } => return Err(Error::internal("`concurrent` is nested")),
        }
        Ok(Reply::DONE)
    }

    /// The cursor is the first execution of the next page.
    fn page(&self, tenant: &str, from: &str, limit: usize) -> Result<Reply, Error> {
        let mut executions = self.store.list(tenant, from, limit.saturating_add(1))?;
        let next_cursor = if executions.len() > limit { executions.pop() } else { None };
        Ok(Reply::Executions { executions, next_cursor })
    }
}
