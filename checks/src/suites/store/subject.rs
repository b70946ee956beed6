//! An event store written in Rust.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tenter_engine::subject::{Handler, Hello, Source};
use tenter_engine::{Error, Target};

use super::{Event, Reply, Request, Snapshot, StoreSuite};
use crate::Open;
use crate::shared::subject_trait::subject_trait;
use crate::shared::tenants::Terms;

subject_trait! {
    /// The `store` protocol as a trait. Implement the optional methods whose capabilities you declare.
    Store, AsyncStore;
    /// The only form of tenant that it can hold, if there is one.
    term tenant_format() -> Option<crate::TenantFormat>;
    required {
        /// Begins a case: drops the subscriptions and, if `open.fresh`, all data.
        fn open(open: &Open) -> ();
        /// Appends one event.
        fn append(tenant: &str, execution: &str, event: &Event) -> ();
        /// The events from a sequence on, ascending.
        fn read(tenant: &str, execution: &str, from: u64) -> Vec<Event>;
    }
    optional {
        /// `Batch`: appends all of the events or none.
        fn append_batch(tenant: &str, execution: &str, events: &[Event]) -> ();
        /// `List`: the tenant's executions, in any order.
        fn list(tenant: &str) -> Vec<String>;
        /// `Paging`: at most `limit` more of the tenant's executions.
        fn list_page(tenant: &str, cursor: Option<&str>, limit: usize) -> Page;
        /// `Subscribe`: follows an execution's appends.
        fn subscribe(tenant: &str, execution: &str, subscription: &str) -> ();
        /// `Subscribe`: the events since the last poll. It may wait for `at_least` of them.
        fn poll(subscription: &str, at_least: usize, wait: Duration) -> Vec<Event>;
        /// `Subscribe`: ends a subscription.
        fn unsubscribe(subscription: &str) -> ();
        /// `Copy`: copies sequences 0 to `through`, with `metadata` laid over each copy's own.
        fn copy_prefix(tenant: &str, from: &str, to: &str, through: u64, metadata: &Map<String, Value>) -> ();
        /// `Delete`: removes an execution's events and snapshots.
        fn delete(tenant: &str, execution: &str) -> ();
        /// `Truncate`: removes sequences 1 to `through`.
        fn truncate(tenant: &str, execution: &str, through: u64) -> ();
        /// `Snapshots`: saves a snapshot.
        fn save_snapshot(tenant: &str, execution: &str, snapshot: &Snapshot) -> ();
        /// `Snapshots`: the snapshot with the highest sequence.
        fn load_snapshot(tenant: &str, execution: &str) -> Option<Snapshot>;
        /// `Settle`: returns once every acknowledged write can be read.
        fn settle() -> ();
    }
}

/// Some executions, and the cursor for the rest unless these are the last.
pub type Page = (Vec<String>, Option<String>);

/// Serves a store as an adapter on standard input and output, where it can be killed and raced.
pub fn serve(store: impl Store) -> std::io::Result<()> {
    tenter_engine::subject::serve(&mut Hosted(store))
}

pub fn target<T: Store + 'static>(make: impl Fn() -> T + Send + Sync + 'static) -> Arc<dyn Target> {
    StoreSuite::target(Source::in_process(move || Hosted(make())))
}

pub(super) struct Hosted<T>(pub T);

impl<T: Store> Handler<StoreSuite> for Hosted<T> {
    fn hello(&self) -> Hello {
        let (name, version) = self.0.name();
        // Methods that take `&mut self` cannot overlap, so the capability would prove nothing.
        let offered: Vec<_> = self
            .0
            .capabilities()
            .iter()
            .copied()
            .filter(|one| *one != crate::Capability::Concurrent)
            .collect();
        Hello::new(name, version, &offered)
    }

    fn terms(&self) -> Terms {
        Terms { tenant_format: self.0.tenant_format() }
    }

    fn open(&mut self, open: &Open) -> Result<(), Error> {
        Ok(self.0.open(open)?)
    }

    fn handle(&mut self, request: &Request) -> Result<Reply, Error> {
        let (store, done) = (&mut self.0, |()| Reply::DONE);
        let events = |events| Reply::Events { events };
        let page = |(executions, next_cursor)| Reply::Executions { executions, next_cursor };
        let answer = match request {
            Request::Append { tenant, execution, event } => {
                store.append(tenant, execution, event).map(done)
            }
            Request::AppendBatch { tenant, execution, events } => {
                store.append_batch(tenant, execution, events).map(done)
            }
            Request::Read { tenant, execution, from } => {
                store.read(tenant, execution, *from).map(events)
            }
            Request::List { tenant } => {
                store.list(tenant).map(|executions| page((executions, None)))
            }
            Request::ListPage { tenant, cursor, limit } => {
                store.list_page(tenant, cursor.as_deref(), *limit).map(page)
            }
            Request::Subscribe { tenant, execution, subscription } => {
                store.subscribe(tenant, execution, subscription).map(done)
            }
            Request::Poll { subscription, at_least, wait_ms } => {
                store.poll(subscription, *at_least, Duration::from_millis(*wait_ms)).map(events)
            }
            Request::Unsubscribe { subscription } => store.unsubscribe(subscription).map(done),
            Request::CopyPrefix { tenant, from, to, through, metadata } => {
                store.copy_prefix(tenant, from, to, *through, metadata).map(done)
            }
            Request::Delete { tenant, execution } => store.delete(tenant, execution).map(done),
            Request::Truncate { tenant, execution, through } => {
                store.truncate(tenant, execution, *through).map(done)
            }
            Request::SaveSnapshot { tenant, execution, snapshot } => {
                store.save_snapshot(tenant, execution, snapshot).map(done)
            }
            Request::LoadSnapshot { tenant, execution } => {
                store.load_snapshot(tenant, execution).map(|snapshot| Reply::Snapshot { snapshot })
            }
            Request::Settle {} => store.settle().map(done),
            Request::Concurrent { .. } => {
                Err(crate::Error::internal("`concurrent` was not declared"))
            }
        };
        Ok(answer?)
    }
}
