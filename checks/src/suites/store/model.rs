//! What the store should hold. It shares nothing with any store but the data types.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::sent::Sent;
use super::step::is_scope_key;
use super::{Event, Request, Snapshot};
use crate::shared::json::same;
use crate::shared::tenants::Terms;
use crate::suites::store::{Requirement, Requirements};

#[derive(Default)]
pub(super) struct Model {
    tenants: BTreeMap<String, Tenant>,
    pub terms: Terms,
    pub subscriptions: BTreeMap<String, Subscription>,
    /// Counts the writes.
    clock: u64,
}

#[derive(Default)]
struct Tenant {
    logs: BTreeMap<String, Log>,
    /// Everything that it ever wrote, to recognise in another tenant's reads.
    written: Vec<Sent>,
    last_write: u64,
}

#[derive(Default)]
pub(super) struct Log {
    pub events: Vec<Sent>,
    pub snapshots: Vec<Snapshot>,
    /// Sequences 1 to this were missing from the source of a copy. The protocol does not say
    /// whether they are taken here.
    pub gap_through: u64,
    /// What the next whole read is a witness for.
    pub to_confirm: Requirements,
    created: u64,
    last_write: u64,
}

pub(super) struct Subscription {
    pub tenant: String,
    pub execution: String,
    /// Events that have yet to arrive, and whether each must.
    pub due: VecDeque<(Sent, bool)>,
    /// After a delete, the subscription may have ended.
    may_have_ended: bool,
    /// When it began, or last got an event.
    pub since: u64,
}

impl Log {
    pub fn next(&self) -> u64 {
        self.events.last().map_or(0, |event| event.sequence + 1)
    }

    pub fn has(&self, sequence: u64) -> bool {
        self.events.binary_search_by_key(&sequence, |event| event.sequence).is_ok()
    }

    pub fn from(&self, sequence: u64) -> &[Sent] {
        &self.events[self.events.partition_point(|event| event.sequence < sequence)..]
    }
}

impl Model {
    pub fn new(terms: Terms) -> Self {
        Self { terms, ..Self::default() }
    }

    pub fn log(&self, tenant: &str, execution: &str) -> &Log {
        static EMPTY: Log = Log {
            events: Vec::new(),
            snapshots: Vec::new(),
            gap_through: 0,
            to_confirm: Requirements::NONE,
            created: 0,
            last_write: 0,
        };
        self.tenants.get(tenant).and_then(|tenant| tenant.logs.get(execution)).unwrap_or(&EMPTY)
    }

    pub fn executions(&self, tenant: &str) -> Vec<String> {
        let logs = self.tenants.get(tenant).into_iter().flat_map(|tenant| &tenant.logs);
        logs.filter(|(_, log)| !log.events.is_empty())
            .map(|(execution, _)| execution.clone())
            .collect()
    }

    pub fn has_data(&self, tenant: &str) -> bool {
        self.tenants
            .get(tenant)
            .is_some_and(|tenant| tenant.logs.values().any(|log| !log.events.is_empty()))
    }

    /// Whether any other tenant has a log that passes the test.
    pub fn others_have(&self, tenant: &str, test: impl Fn(&Log) -> bool) -> bool {
        self.others(tenant).any(|other| other.logs.values().any(&test))
    }

    pub fn others_have_events(&self, tenant: &str) -> bool {
        self.others_have(tenant, |log| !log.events.is_empty())
    }

    pub fn others_wrote_since(&self, tenant: &str, time: u64) -> bool {
        self.others(tenant).any(|other| other.last_write > time)
    }

    pub fn wrote_last(&self, tenant: &str) -> bool {
        self.tenants.get(tenant).is_some_and(|own| own.last_write == self.clock)
    }

    /// What a right answer to a read of this log shows.
    pub fn read_witnesses(&self, tenant: &str, execution: &str, from: u64) -> Requirements {
        let log = self.log(tenant, execution);
        let has_events = !log.from(from).is_empty();
        let mut siblings = self
            .tenants
            .get(tenant)
            .into_iter()
            .flat_map(|tenant| &tenant.logs)
            .filter(|(name, _)| *name != execution);
        let confirmed = if from == 0 { log.to_confirm } else { Requirements::NONE };
        confirmed
            .with(Requirement::ReadIsolated, self.others_have(tenant, |log| log.next() > from))
            .with(Requirement::ReadsBack, has_events)
            .with(
                Requirement::WriteIsolated,
                has_events && self.others_wrote_since(tenant, log.created),
            )
            .with(
                Requirement::ExecutionsApart,
                has_events && siblings.any(|(_, sibling)| sibling.last_write > log.created),
            )
    }

    /// Whether only another tenant ever wrote this event's content.
    pub fn is_foreign(&self, tenant: &str, event: &Event) -> bool {
        let wrote = |writer: &Tenant| {
            writer
                .written
                .iter()
                .any(|own| own.timestamp == event.timestamp && same(&own.payload, &event.payload))
        };
        self.others(tenant).any(wrote) && !self.tenants.get(tenant).is_some_and(wrote)
    }

    /// Whether the payload is one of another tenant's, and none of this one's. The store may have
    /// changed the rest of the event, or have damaged this tenant's payload into that one.
    pub fn seems_foreign(&self, tenant: &str, event: &Event) -> bool {
        let wrote =
            |writer: &Tenant| writer.written.iter().any(|own| same(&own.payload, &event.payload));
        self.others(tenant).any(wrote) && !self.tenants.get(tenant).is_some_and(wrote)
    }

    /// Makes the next whole read of a log a witness for more requirements.
    pub fn confirm_later(&mut self, tenant: &str, execution: &str, requirements: Requirements) {
        let log = entry(&mut entry(&mut self.tenants, tenant).logs, execution);
        log.to_confirm = log.to_confirm.union(requirements);
    }

    /// The subject was killed: its subscriptions are gone, and its data must not be.
    pub fn restart(&mut self) {
        self.subscriptions.clear();
        for log in self.tenants.values_mut().flat_map(|tenant| tenant.logs.values_mut()) {
            log.to_confirm = log.to_confirm.with(Requirement::Durable, !log.events.is_empty());
        }
    }

    pub fn now(&self) -> u64 {
        self.clock
    }

    /// Carries out a request that the store accepted.
    pub fn apply(&mut self, request: &Request) {
        match request {
            Request::Append { tenant, execution, event } => {
                self.add(tenant, execution, &[Sent::Alone(Arc::clone(event))], true)
            }
            Request::AppendBatch { tenant, execution, .. } => {
                self.add(tenant, execution, &self.added_by(request), true)
            }
            Request::CopyPrefix { tenant, to, .. } => {
                let copies = self.added_by(request);
                self.add(tenant, to, &copies, false);
                self.touch(tenant, to).gap_through =
                    copies.get(1).map_or(0, |second| second.sequence - 1);
                let shown = Requirements::from(Requirement::CopyExact)
                    .with(Requirement::ForkInTenant, self.others_have_events(tenant));
                self.confirm_later(tenant, to, shown);
            }
            Request::Delete { tenant, execution } => self.delete(tenant, execution),
            Request::Truncate { tenant, execution, through } => {
                let log = self.touch(tenant, execution);
                log.events.retain(|event| event.sequence == 0 || event.sequence > *through);
                log.to_confirm = log.to_confirm.with(Requirement::TruncateKeepsStart, *through > 0);
                // A subscription that follows the log can no longer deliver them.
                let due = self
                    .subscribers(tenant, execution)
                    .flat_map(|subscription| &mut subscription.due);
                due.filter(|(event, _)| (1..=*through).contains(&event.sequence))
                    .for_each(|(_, must)| *must = false);
            }
            Request::SaveSnapshot { tenant, execution, snapshot } => {
                self.touch(tenant, execution).snapshots.push(snapshot.clone())
            }
            Request::Subscribe { tenant, execution, subscription } => {
                let (tenant, execution) = (tenant.clone(), execution.clone());
                let begun = Subscription {
                    tenant,
                    execution,
                    due: VecDeque::new(),
                    may_have_ended: false,
                    since: self.clock,
                };
                self.subscriptions.insert(subscription.clone(), begun);
            }
            Request::Unsubscribe { subscription } => drop(self.subscriptions.remove(subscription)),
            _ => {}
        }
    }

    /// The events that a request adds to a log.
    pub fn added_by(&self, request: &Request) -> Vec<Sent> {
        match request {
            Request::Append { event, .. } => vec![Sent::Alone(Arc::clone(event))],
            Request::AppendBatch { events, .. } => Sent::batch(events).collect(),
            Request::CopyPrefix { tenant, from, to, through, metadata } => {
                let copy = |event: &Sent| {
                    let mut copy = Event {
                        id: format!("{to}-{}", event.sequence),
                        execution_id: to.clone(),
                        ..Event::clone(event)
                    };
                    metadata.iter().for_each(|(key, value)| {
                        drop(copy.metadata.insert(key.clone(), value.clone()))
                    });
                    Sent::Alone(copy.into())
                };
                self.log(tenant, from)
                    .events
                    .iter()
                    .take_while(|event| event.sequence <= *through)
                    .map(copy)
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Adds events. `is_delivered` says whether subscribers must get them, or only may.
    pub fn add(&mut self, tenant: &str, execution: &str, events: &[Sent], is_delivered: bool) {
        let log = self.touch(tenant, execution);
        let is_new = log.events.is_empty();
        log.created = if is_new { log.last_write } else { log.created };
        log.events.extend_from_slice(events);
        entry(&mut self.tenants, tenant).written.extend_from_slice(events);
        for subscription in self.subscribers(tenant, execution) {
            let must = is_delivered && !subscription.may_have_ended;
            subscription.due.extend(events.iter().map(|event| (event.clone(), must)));
        }
    }

    fn delete(&mut self, tenant: &str, execution: &str) {
        let log = self.touch(tenant, execution);
        let to_confirm =
            Requirements::NONE.with(Requirement::DeleteComplete, !log.events.is_empty());
        *log = Log { to_confirm, last_write: log.last_write, ..Log::default() };
        for subscription in self.subscribers(tenant, execution) {
            subscription.may_have_ended = true;
            subscription.due.iter_mut().for_each(|(_, must)| *must = false);
        }
    }

    fn touch(&mut self, tenant: &str, execution: &str) -> &mut Log {
        self.clock += 1;
        let tenant = entry(&mut self.tenants, tenant);
        tenant.last_write = self.clock;
        let log = entry(&mut tenant.logs, execution);
        log.last_write = self.clock;
        log
    }

    fn subscribers(
        &mut self,
        tenant: &str,
        execution: &str,
    ) -> impl Iterator<Item = &mut Subscription> {
        self.subscriptions.values_mut().filter(move |subscription| {
            subscription.tenant == tenant && subscription.execution == execution
        })
    }

    fn others(&self, tenant: &str) -> impl Iterator<Item = &Tenant> {
        self.tenants.iter().filter(move |(name, _)| *name != tenant).map(|(_, other)| other)
    }
}

fn entry<'a, T: Default>(map: &'a mut BTreeMap<String, T>, key: &str) -> &'a mut T {
    map.entry(key.to_owned()).or_default()
}

/// Compares on the members that were sent: metadata keys that the store added are ignored, and
/// so are those that it may keep for its own scope.
pub(super) fn is_as_sent(sent: &Event, got: &Event) -> bool {
    (sent.sequence, sent.timestamp) == (got.sequence, got.timestamp)
        && (&sent.id, &sent.execution_id, &sent.workflow_id, &sent.event_type)
            == (&got.id, &got.execution_id, &got.workflow_id, &got.event_type)
        && same(&sent.payload, &got.payload)
        && sent.metadata.iter().all(|(key, value)| {
            got.metadata.get(key).is_some_and(|other| same(value, other)) || is_scope_key(key)
        })
}
