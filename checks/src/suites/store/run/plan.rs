//! From a step to its request, if the protocol's condition for it holds.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::shared::json::{PLAIN_BYTES, is_plain, weight, weight_of_members};
use crate::shared::names;
use crate::suites::store::model::Model;
use crate::suites::store::step::{Content, is_scope_key};
use crate::suites::store::{Event, Request, Snapshot, Step};

impl Model {
    /// For the steps that are one request.
    pub fn request_for(&self, step: &Step) -> Option<Request> {
        match step {
            Step::Append { tenant, execution, event, at } => {
                let event =
                    event.at(execution, self.first_sequence(tenant, execution, *at)?).into();
                Some(Request::Append {
                    tenant: tenant.clone(),
                    execution: execution.clone(),
                    event,
                })
            }
            Step::AppendBatch { tenant, execution, events, at } => {
                let events =
                    placed(events, execution, self.first_sequence(tenant, execution, *at)?);
                let (tenant, execution) = (tenant.clone(), execution.clone());
                Some(Request::AppendBatch { tenant, execution, events })
            }
            other => self.request_without_events(other.clone()),
        }
    }

    fn request_without_events(&self, step: Step) -> Option<Request> {
        Some(match step {
            Step::Read { tenant, execution, from } => Request::Read { tenant, execution, from },
            Step::List { tenant } => Request::List { tenant },
            Step::Subscribe { tenant, execution, subscription } => {
                Request::Subscribe { tenant, execution, subscription }
            }
            Step::Unsubscribe { subscription }
                if self.subscriptions.contains_key(&subscription) =>
            {
                Request::Unsubscribe { subscription }
            }
            Step::CopyPrefix { tenant, from, to, through, metadata }
                if self.log(&tenant, &from).has(through) && self.log(&tenant, &to).next() == 0 =>
            {
                Request::CopyPrefix { tenant, from, to, through, metadata }
            }
            Step::Delete { tenant, execution } => Request::Delete { tenant, execution },
            Step::Truncate { tenant, execution, through }
                if through.saturating_add(1) < self.log(&tenant, &execution).next() =>
            {
                Request::Truncate { tenant, execution, through }
            }
            Step::SaveSnapshot { tenant, execution, sequence, state, created_at } => {
                let log = self.log(&tenant, &execution);
                if !log.has(sequence)
                    || log.snapshots.iter().any(|saved| saved.sequence == sequence)
                {
                    return None;
                }
                let id = format!("{execution}-snapshot-{sequence}");
                let snapshot = Snapshot {
                    id,
                    execution_id: execution.clone(),
                    workflow_id: "wf".into(),
                    sequence,
                    state,
                    created_at,
                };
                Request::SaveSnapshot { tenant, execution, snapshot }
            }
            Step::LoadSnapshot { tenant, execution } => Request::LoadSnapshot { tenant, execution },
            _ => return None,
        })
    }

    /// Where a write begins, unless `at` is not known to be taken.
    fn first_sequence(&self, tenant: &str, execution: &str, at: Option<u64>) -> Option<u64> {
        let log = self.log(tenant, execution);
        let is_taken = |at: &u64| *at < log.next() && !(1..=log.gap_through).contains(at);
        at.map_or(Some(log.next()), |at| Some(at).filter(is_taken))
    }

    /// Whether a batch that was turned down would have landed in part, were it a plain loop.
    pub fn could_land_in_part(&self, request: &Request) -> bool {
        let Request::AppendBatch { tenant, execution, events } = request else { return false };
        let Some((first, rest)) = events.split_first() else { return false };
        let first_would_land = first.sequence == self.log(tenant, execution).next()
            && !is_heavy(first)
            && !self.is_unusual(tenant, Some(execution));
        first_would_land && (repeats_a_sequence(events) || rest.iter().any(is_heavy))
    }

    /// Whether the request has an unusual value, or an unusual name that holds no data.
    pub fn may_refuse(&self, request: &Request) -> bool {
        let has_an_unusual_value = match request {
            Request::Append { event, .. } => is_heavy(event),
            Request::AppendBatch { events, .. } => {
                let mut total = 0;
                events.iter().any(|event| {
                    total += weight_of_event(event) + ENVELOPE_BYTES;
                    total >= PLAIN_BYTES
                })
            }
            Request::CopyPrefix { metadata, .. } => weight_of_metadata(metadata) >= PLAIN_BYTES,
            Request::SaveSnapshot { snapshot, .. } => {
                !is_plain(&snapshot.state) || snapshot.execution_id.len() > ENVELOPE_BYTES
            }
            _ => false,
        };
        has_an_unusual_value
            || request.place().is_some_and(|(tenant, execution)| self.is_unusual(tenant, execution))
    }

    fn is_unusual(&self, tenant: &str, execution: Option<&str>) -> bool {
        match execution {
            Some(execution) => {
                self.log(tenant, execution).next() == 0
                    && !(self.terms.is_plain(tenant) && names::is_plain(execution))
            }
            None => !self.has_data(tenant) && !self.terms.is_plain(tenant),
        }
    }
}

fn placed(contents: &[Content], execution: &str, first: u64) -> Arc<[Event]> {
    let mut events = Vec::with_capacity(contents.iter().map(Content::count).sum::<u64>() as usize);
    let mut next = first;
    for content in contents {
        next -= u64::from(content.again && !events.is_empty());
        events.extend((next..next + content.count()).map(|one| content.at(execution, one)));
        next += content.count();
    }
    events.into()
}

fn is_heavy(event: &Event) -> bool {
    weight_of_event(event) >= PLAIN_BYTES
}

fn weight_of_event(event: &Event) -> usize {
    weight(&event.payload) + weight_of_metadata(&event.metadata) + 2 * event.execution_id.len()
}

fn weight_of_metadata(metadata: &Map<String, Value>) -> usize {
    match metadata.keys().any(|key| is_scope_key(key)) {
        true => PLAIN_BYTES,
        false if metadata.is_empty() => 0,
        false => weight_of_members(metadata),
    }
}

pub(super) fn repeats_a_sequence(events: &[Event]) -> bool {
    !events.is_sorted_by(|earlier, later| earlier.sequence < later.sequence)
}

/// A subject may count a batch as one value, envelopes included.
const ENVELOPE_BYTES: usize = 160;

impl Request {
    /// The tenant, and the execution that it reads or changes.
    pub fn place(&self) -> Option<(&str, Option<&str>)> {
        match self {
            Self::Append { tenant, execution, .. }
            | Self::AppendBatch { tenant, execution, .. }
            | Self::Read { tenant, execution, .. }
            | Self::Subscribe { tenant, execution, .. }
            | Self::CopyPrefix { tenant, to: execution, .. }
            | Self::Delete { tenant, execution }
            | Self::Truncate { tenant, execution, .. }
            | Self::SaveSnapshot { tenant, execution, .. }
            | Self::LoadSnapshot { tenant, execution } => Some((tenant, Some(execution))),
            Self::List { tenant } | Self::ListPage { tenant, .. } => Some((tenant, None)),
            Self::Poll { .. }
            | Self::Unsubscribe { .. }
            | Self::Concurrent { .. }
            | Self::Settle {} => None,
        }
    }

    pub fn is_write(&self) -> bool {
        !matches!(
            self,
            Self::Read { .. }
                | Self::List { .. }
                | Self::ListPage { .. }
                | Self::LoadSnapshot { .. }
                | Self::Poll { .. }
                | Self::Settle {}
        )
    }

    /// Whether its answer or its effect depends on what can be read.
    pub fn reads(&self) -> bool {
        match self {
            Self::Concurrent { requests } => requests.iter().any(Self::reads),
            Self::CopyPrefix { .. } => true,
            Self::Settle {} => false,
            other => !other.is_write(),
        }
    }
}
