//! From a step to its request, if the protocol's condition for it holds.

use std::sync::Arc;

use crate::json::{PLAIN_BYTES, is_plain, weight, weight_of_members};
use crate::names;
use crate::suites::store::model::Model;
use crate::suites::store::step::Content;
use crate::suites::store::{Event, Request, Snapshot, Step};

impl Model {
    /// For the steps that are one request.
    pub fn request_for(&self, step: &Step) -> Option<Request> {
        Some(match step.clone() {
            Step::Append { tenant, execution, event, at } => {
                let event = self.place_events(&tenant, &execution, &[event], at)?.pop()?;
                Request::Append { tenant, execution, event }
            }
            Step::AppendBatch { tenant, execution, events, at } => {
                let events = self.place_events(&tenant, &execution, &events, at)?;
                Request::AppendBatch { tenant, execution, events }
            }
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

    fn place_events(
        &self,
        tenant: &str,
        execution: &str,
        contents: &[Content],
        at: Option<u64>,
    ) -> Option<Vec<Arc<Event>>> {
        let log = self.log(tenant, execution);
        if at.is_some_and(|at| at >= log.next() || (1..=log.gap_through).contains(&at)) {
            return None;
        }
        let repeated =
            contents.iter().flat_map(|content| (0..content.count()).map(move |_| content));
        Some(
            repeated
                .zip(at.unwrap_or(log.next())..)
                .map(|(content, sequence)| content.at(execution, sequence).into())
                .collect(),
        )
    }

    /// Whether the request has an unusual value, or an unusual name that holds no data.
    pub fn may_refuse(&self, request: &Request) -> bool {
        let name_is_unusual = |tenant, execution: Option<&str>| match execution {
            Some(execution) => {
                self.log(tenant, execution).next() == 0
                    && !(names::is_plain(tenant) && names::is_plain(execution))
            }
            None => !self.has_data(tenant) && !names::is_plain(tenant),
        };
        let of_metadata = |metadata: &serde_json::Map<_, _>| {
            if metadata.is_empty() { 0 } else { weight_of_members(metadata) }
        };
        let of_event = |event: &Arc<Event>| {
            weight(&event.payload) + of_metadata(&event.metadata) + 2 * event.execution_id.len()
        };
        request.place().is_some_and(|(tenant, execution)| name_is_unusual(tenant, execution))
            || match request {
                Request::Append { event, .. } => of_event(event) >= PLAIN_BYTES,
                Request::AppendBatch { events, .. } => {
                    events.iter().map(|event| of_event(event) + ENVELOPE_BYTES).sum::<usize>()
                        >= PLAIN_BYTES
                }
                Request::CopyPrefix { metadata, .. } => of_metadata(metadata) >= PLAIN_BYTES,
                Request::SaveSnapshot { snapshot, .. } => {
                    !is_plain(&snapshot.state) || snapshot.execution_id.len() > ENVELOPE_BYTES
                }
                _ => false,
            }
    }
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
            Self::Poll { .. } | Self::Unsubscribe { .. } | Self::Concurrent { .. } => None,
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
        )
    }
}
