//! The right answer to a request, and what a wrong one violates at first sight.

use std::ops::Deref;

use tenter_engine::Error;
use tenter_engine::text::{excerpt, show};

use super::plan::repeats_a_sequence;
use crate::shared::json::same;
use crate::suites::store::Requirement::{self, *};
use crate::suites::store::model::{Model, is_as_sent};
use crate::suites::store::sent::Sent;
use crate::suites::store::{Clue, Event, Finding, Reply, Request, Requirements, Snapshot};

/// Nobody finds the difference by eye in a longer list of events.
const MAX_LISTED: usize = 8;

pub(super) struct Expectation {
    answer: Expected,
    may_refuse: bool,
    pub witnesses: Requirements,
}

enum Expected {
    /// With the requirement that a conflict would violate.
    Done(Requirement),
    /// With the requirement by which it changes nothing.
    Conflict(Requirement),
    Events(Vec<Sent>),
    /// Sorted.
    Executions(Vec<String>),
    Snapshot(Option<Snapshot>),
}

pub(super) enum Judged {
    Right,
    Refused(Error),
}

impl Model {
    pub(super) fn expect(&self, request: &Request) -> Expectation {
        let may_refuse = self.may_refuse(request);
        let accepted = |requirement| {
            (Expected::Done(requirement), Requirements::NONE.with(RefusalClean, !may_refuse))
        };
        let is_taken = |tenant, execution, event: Option<&Event>| {
            event.is_some_and(|event| event.sequence < self.log(tenant, execution).next())
        };
        let (answer, witnesses) = match request {
            Request::Append { tenant, execution, event }
                if is_taken(tenant, execution, Some(&**event)) =>
            {
                (Expected::Conflict(AppendOnly), AppendOnly.into())
            }
            Request::AppendBatch { tenant, execution, events }
                if is_taken(tenant, execution, events.first()) || repeats_a_sequence(events) =>
            {
                (Expected::Conflict(BatchAtomic), AppendOnly.into())
            }
            Request::Read { tenant, execution, from } => (
                Expected::Events(self.log(tenant, execution).from(*from).to_vec()),
                self.read_witnesses(tenant, execution, *from),
            ),
            Request::List { tenant } | Request::ListPage { tenant, .. } => {
                (Expected::Executions(self.executions(tenant)), self.list_witnesses(tenant))
            }
            Request::LoadSnapshot { tenant, execution } => {
                let latest = self
                    .log(tenant, execution)
                    .snapshots
                    .iter()
                    .max_by_key(|snapshot| snapshot.sequence);
                let others_have_one = self.others_have(tenant, |log| !log.snapshots.is_empty());
                (
                    Expected::Snapshot(latest.cloned()),
                    Requirements::NONE
                        .with(SnapshotIsolated, others_have_one)
                        .with(SnapshotLatest, latest.is_some()),
                )
            }
            Request::SaveSnapshot { .. } => accepted(SnapshotLatest),
            Request::Subscribe { .. } | Request::Unsubscribe { .. } => accepted(SubscribeComplete),
            Request::Settle {} => (Expected::Done(ReadsBack), Requirements::NONE),
            _ => accepted(ReadsBack),
        };
        Expectation { answer, may_refuse, witnesses }
    }

    pub(super) fn list_witnesses(&self, tenant: &str) -> Requirements {
        Requirements::NONE
            .with(ListIsolated, self.others_have_events(tenant))
            .with(ListComplete, self.has_data(tenant))
    }
}

impl Expectation {
    /// Whether the model cannot move on until the answer is known.
    pub fn awaits_answer(&self) -> bool {
        self.may_refuse && matches!(self.answer, Expected::Done(_))
    }

    /// Whether a read gave what was written, in every member and with nothing beside it.
    pub fn is_met_exactly(&self, answer: &Result<Reply, Error>) -> bool {
        match (&self.answer, answer) {
            (Expected::Events(sent), Ok(Reply::Events { events })) => {
                sent.iter().map(Deref::deref).eq(events)
            }
            (Expected::Snapshot(saved), Ok(Reply::Snapshot { snapshot })) => saved == snapshot,
            _ => false,
        }
    }

    /// Whether a wrong answer may merely be behind the times.
    pub fn may_be_stale(&self, answer: &Result<Reply, Error>) -> bool {
        match (&self.answer, answer) {
            (Expected::Events(sent), Ok(Reply::Events { events })) => sent.len() != events.len(),
            (Expected::Executions(_) | Expected::Snapshot(_), Ok(_)) => true,
            _ => false,
        }
    }

    pub fn conflict_rule(&self) -> Option<Requirement> {
        if let Expected::Conflict(requirement) = self.answer { Some(requirement) } else { None }
    }

    pub fn judge(
        &self,
        model: &Model,
        step: usize,
        request: &Request,
        answer: Result<Reply, Error>,
    ) -> Result<Judged, Finding> {
        let (tenant, execution) = request.place().unwrap_or_default();
        let wrong = |requirement: Requirement, surplus, (expected, got): (String, String)| {
            let clue = request.place().map(|_| Clue {
                tenant: tenant.to_owned(),
                execution: execution.map(str::to_owned),
                surplus,
            });
            Err(Finding {
                clue: clue.map(Box::new),
                ..Finding::new(requirement, step, expected, got)
            })
        };
        match (&self.answer, answer) {
            (_, Err(error @ (Error::Refused(_) | Error::Denied(_)))) if self.may_refuse => {
                Ok(Judged::Refused(error))
            }
            (_, Err(error @ (Error::Refused(_) | Error::Denied(_)))) => wrong(
                RefusalClean,
                false,
                (
                    "no refusal, since every name is plain or holds data".into(),
                    excerpt(&error.to_string()),
                ),
            ),
            (Expected::Done(_), Ok(_)) | (Expected::Conflict(_), Err(Error::Conflict(_))) => {
                Ok(Judged::Right)
            }
            (Expected::Conflict(_), Ok(_)) => {
                wrong(AppendOnly, false, ("conflict".into(), "ok".into()))
            }
            (Expected::Events(sent), Ok(Reply::Events { events })) => {
                match difference(sent, &events) {
                    None => Ok(Judged::Right),
                    Some(shown) if events.iter().any(|event| model.is_foreign(tenant, event)) => {
                        wrong(ReadIsolated, true, shown)
                    }
                    Some(shown) => {
                        let surplus = events.iter().any(|event| model.seems_foreign(tenant, event));
                        wrong(ReadsBack, surplus, shown)
                    }
                }
            }
            (Expected::Executions(own), Ok(Reply::Executions { mut executions, .. })) => {
                executions.sort();
                if executions == *own {
                    return Ok(Judged::Right);
                }
                let surplus = executions.len() > own.len()
                    || executions.iter().any(|id| own.binary_search(id).is_err());
                wrong(ListComplete, surplus, (show(own), show(&executions)))
            }
            (Expected::Snapshot(saved), Ok(Reply::Snapshot { snapshot })) => {
                match (saved, &snapshot) {
                    (None, None) => Ok(Judged::Right),
                    (Some(saved), Some(got)) if is_same_snapshot(saved, got) => Ok(Judged::Right),
                    _ => wrong(SnapshotLatest, snapshot.is_some(), (show(saved), show(&snapshot))),
                }
            }
            (expected, answer) => {
                let (requirement, shown) = match expected {
                    Expected::Done(requirement) | Expected::Conflict(requirement) => {
                        (*requirement, "ok".into())
                    }
                    Expected::Events(sent) => (ReadsBack, brief(sent.iter().map(Deref::deref))),
                    Expected::Executions(own) => (ListComplete, show(own)),
                    Expected::Snapshot(saved) => (SnapshotLatest, show(saved)),
                };
                wrong(requirement, false, (shown, shown_answer(&answer)))
            }
        }
    }
}

pub(super) fn shown_answer(answer: &Result<Reply, Error>) -> String {
    answer.as_ref().map_or_else(|error| excerpt(&error.to_string()), show)
}

fn is_same_snapshot(saved: &Snapshot, got: &Snapshot) -> bool {
    (saved.sequence, saved.created_at) == (got.sequence, got.created_at)
        && (&saved.id, &saved.execution_id, &saved.workflow_id)
            == (&got.id, &got.execution_id, &got.workflow_id)
        && same(&saved.state, &got.state)
}

/// The two sides, as briefly as still shows how they differ; `None` if they do not.
pub(super) fn difference(sent: &[Sent], got: &[Event]) -> Option<(String, String)> {
    let equal = sent.iter().zip(got).take_while(|(sent, got)| is_as_sent(sent, got)).count();
    match sent.get(equal).zip(got.get(equal)) {
        None if sent.len() == got.len() => None,
        Some((sent, got)) if sent.sequence == got.sequence && same(&sent.payload, &got.payload) => {
            let (sent, got) = (serde_json::json!(**sent), serde_json::json!(got));
            let differing =
                ["id", "workflowId", "executionId", "eventType", "timestamp", "metadata"]
                    .into_iter()
                    .find(|key| sent[key] != got[key])?;
            Some(
                ([sent, got])
                    .map(|event| {
                        format!(
                            "#{} with {differing} {}",
                            event["sequence"],
                            show(&event[differing])
                        )
                    })
                    .into(),
            )
        }
        _ => Some((around(equal, sent.iter().map(Deref::deref)), around(equal, got.iter()))),
    }
}

pub(super) fn brief<'a>(events: impl Iterator<Item = &'a Event>) -> String {
    around(0, events)
}

/// All of a short list. Of a long one, its length, and the event at `place` with its neighbours.
fn around<'a>(place: usize, events: impl Iterator<Item = &'a Event>) -> String {
    let events: Vec<_> = events.collect();
    let (count, mut shown) = (events.len(), Vec::new());
    let is_long = count > MAX_LISTED;
    let near = if is_long { place.saturating_sub(1)..count.min(place + 2) } else { 0..count };
    shown.extend((near.start > 0).then(|| "...".to_owned()));
    shown.extend(
        events[near.clone()].iter().map(|one| format!("#{} {}", one.sequence, one.payload)),
    );
    shown.extend((near.end < count).then(|| "...".to_owned()));
    let list = excerpt(&format!("[{}]", shown.join(", ")));
    if is_long { format!("{count} events: {list}") } else { list }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::suites::store::step::Content;

    #[test]
    fn long_lists_are_shown_where_they_first_differ() {
        let content: Content = serde_json::from_value(json!({"payload": 1})).unwrap();
        let log: Vec<_> = (0..41).map(|sequence| content.at("run", sequence)).collect();
        let sent: Vec<_> = Sent::batch(&log.clone().into()).collect();
        let holed = [&log[..10], &log[11..]].concat();

        let (expected, got) = difference(&sent, &holed).unwrap();
        assert_eq!(expected, "41 events: [..., #9 1, #10 1, #11 1, ...]");
        assert_eq!(got, "40 events: [..., #9 1, #11 1, #12 1, ...]");

        let (expected, got) = difference(&sent, &log[..40]).unwrap();
        assert_eq!(expected, "41 events: [..., #39 1, #40 1]");
        assert_eq!(got, "40 events: [..., #39 1]");
    }
}
