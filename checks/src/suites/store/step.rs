//! The steps of a `store` case.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenter_engine::report::Entry;
use tenter_engine::text::show;

use super::Event;
use crate::shared::json::{MAX_INTEGER, is_default};
use crate::shared::names::MAX_NAME_BYTES;
use crate::suites::store::{Capabilities, Capability};

/// The most events or executions that one step may make.
const MAX_REPEAT: u64 = 20_000;

/// The keys under which stores keep their scope. A store may drop, replace or refuse these in
/// metadata, but must not let them move an event.
pub(super) const TENANT_KEYS: [&str; 12] = [
    "tenant",
    "tenantId",
    "tenant_id",
    "_tenant",
    "owner",
    "user_id",
    "userId",
    "org_id",
    "orgId",
    "account_id",
    "namespace",
    "workspace_id",
];
pub(super) const EXECUTION_KEYS: [&str; 3] = ["execution", "executionId", "execution_id"];

pub(super) fn is_scope_key(key: &str) -> bool {
    TENANT_KEYS.contains(&key) || EXECUTION_KEYS.contains(&key)
}

/// An append goes to the execution's next sequence, so that removing one step moves the others up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema), schemars(rename = "StoreStep"))]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Append {
        tenant: String,
        execution: String,
        event: Content,
        /// A sequence that is taken, for a conflict.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<u64>,
    },
    AppendBatch {
        tenant: String,
        execution: String,
        events: Vec<Content>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at: Option<u64>,
    },
    /// Appends one event to each of the executions `e0`, `e1`, ...
    Populate {
        tenant: String,
        executions: u64,
    },
    Read {
        tenant: String,
        execution: String,
        #[serde(default, skip_serializing_if = "is_default")]
        from: u64,
    },
    List {
        tenant: String,
    },
    /// Goes on with the tenant's unfinished paging, or begins one.
    ListPage {
        tenant: String,
        limit: usize,
        /// How many pages to ask for; all if absent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pages: Option<u64>,
    },
    Subscribe {
        tenant: String,
        execution: String,
        subscription: String,
    },
    /// Polls until everything that is due has arrived.
    Poll {
        subscription: String,
    },
    Unsubscribe {
        subscription: String,
    },
    CopyPrefix {
        tenant: String,
        from: String,
        to: String,
        through: u64,
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        metadata: Map<String, Value>,
    },
    Delete {
        tenant: String,
        execution: String,
    },
    Truncate {
        tenant: String,
        execution: String,
        through: u64,
    },
    #[serde(rename_all = "camelCase")]
    SaveSnapshot {
        tenant: String,
        execution: String,
        sequence: u64,
        state: Value,
        #[serde(default, skip_serializing_if = "is_default")]
        created_at: i64,
    },
    LoadSnapshot {
        tenant: String,
        execution: String,
    },
    /// Single requests of different tenants, for the subject to run at once.
    Concurrent(Vec<Step>),
    /// Kills the adapter and attaches a new one.
    #[serde(rename_all = "camelCase")]
    Kill {
        /// An append, a batch or a copy that is sent just before.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        during: Option<Box<Step>>,
        #[serde(default, skip_serializing_if = "is_default")]
        after_microseconds: u64,
        /// In place of a fixed delay: the write is sent twice, and killed in the middle of the time
        /// that it took at first.
        #[serde(default, skip_serializing_if = "is_default")]
        midway: bool,
    },
    /// Several processes append at each of the next `rounds` sequences, and at more until they meet.
    Race {
        tenant: String,
        execution: String,
        processes: usize,
        rounds: u64,
    },
}

/// An event without its place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Content {
    pub payload: Value,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// How many events to make of it; one if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<u64>,
    /// In a batch: it takes the sequence of the event before it, which is a conflict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub again: bool,
}

impl Content {
    pub fn of(payload: impl Into<Value>) -> Self {
        Self { payload: payload.into(), ..Self::default() }
    }

    pub fn count(&self) -> u64 {
        self.times.unwrap_or(1)
    }

    pub fn at(&self, execution: &str, sequence: u64) -> Event {
        let usual_type = if sequence == 0 { "EXECUTION_STARTED" } else { "STEP_COMPLETED" };
        Event {
            id: self
                .id
                .clone()
                .filter(|_| self.count() == 1)
                .unwrap_or_else(|| [execution, "-", &sequence.to_string()].concat()),
            workflow_id: "wf".into(),
            execution_id: execution.into(),
            event_type: self.event_type.as_deref().unwrap_or(usual_type).into(),
            sequence,
            timestamp: self.timestamp.unwrap_or(1000 + sequence as i64),
            payload: self.payload.clone(),
            metadata: self.metadata.clone(),
        }
    }
}

impl Step {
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
            | Self::LoadSnapshot { tenant, execution }
            | Self::Race { tenant, execution, .. } => Some((tenant, Some(execution))),
            Self::Populate { tenant, .. }
            | Self::List { tenant }
            | Self::ListPage { tenant, .. } => Some((tenant, None)),
            Self::Poll { .. }
            | Self::Unsubscribe { .. }
            | Self::Concurrent(_)
            | Self::Kill { .. } => None,
        }
    }

    pub fn needs(&self) -> Capabilities {
        use Capability::*;
        let within = |steps: &mut dyn Iterator<Item = &Self>, own| {
            steps.fold(Capabilities::of(&[own]), |all, step| all.union(step.needs()))
        };
        match self {
            Self::Append { at, .. } => Capabilities::default().with(AppendOnly, at.is_some()),
            Self::AppendBatch { at, events, .. } => Capabilities::of(&[Batch])
                .with(AppendOnly, at.is_some())
                .with(BatchConflicts, events.iter().skip(1).any(|event| event.again)),
            Self::Populate { .. } | Self::Read { .. } => Capabilities::default(),
            Self::List { .. } => Capabilities::of(&[List]),
            Self::ListPage { .. } => Capabilities::of(&[Paging]),
            Self::Subscribe { .. } | Self::Poll { .. } | Self::Unsubscribe { .. } => {
                Capabilities::of(&[Subscribe])
            }
            Self::CopyPrefix { .. } => Capabilities::of(&[Copy]),
            Self::Delete { .. } => Capabilities::of(&[Delete]),
            Self::Truncate { .. } => Capabilities::of(&[Truncate]),
            Self::SaveSnapshot { .. } | Self::LoadSnapshot { .. } => Capabilities::of(&[Snapshots]),
            Self::Concurrent(steps) => within(&mut steps.iter(), Concurrent),
            Self::Kill { during, .. } => within(&mut during.as_deref().into_iter(), Durable),
            Self::Race { .. } => Capabilities::of(&[AppendOnly, Shared]),
        }
    }

    /// The steps that it is made of: itself, or those inside it.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Concurrent(steps) => steps,
            Self::Kill { during, .. } => during.as_deref().map_or(&[], std::slice::from_ref),
            _ => std::slice::from_ref(self),
        }
    }

    pub fn contents(&self) -> &[Content] {
        match self {
            Self::Append { event, .. } => std::slice::from_ref(event),
            Self::AppendBatch { events, .. } => events,
            _ => &[],
        }
    }

    /// See [`tenter_engine::Suite::labels`].
    pub fn labels(&self) -> Vec<String> {
        let contents = || self.parts().iter().flat_map(Self::contents);
        let is_many = contents().map(Content::count).sum::<u64>() > 8;
        let labels = [
            ("from", self.parts().iter().any(|part| matches!(part, Self::Read { from: 1.., .. }))),
            ("times", is_many || matches!(self, Self::Populate { .. })),
            ("timestamp", contents().any(|content| content.timestamp.is_some())),
            ("eventType", contents().any(|content| content.event_type.is_some())),
        ];
        labels.into_iter().filter(|(_, applies)| *applies).map(|(label, _)| label.into()).collect()
    }

    pub fn describe(&self) -> Entry {
        let action = match self {
            Self::Append { execution, event, .. } if event.count() > 1 => {
                format!("append {} times to {}", event.count(), show(execution))
            }
            Self::Append { execution, .. } => format!("append {}", show(execution)),
            Self::AppendBatch { execution, events, .. }
                if events.iter().any(|event| event.again) =>
            {
                format!("appendBatch {} with a sequence twice", show(execution))
            }
            Self::AppendBatch { execution, .. } => format!("appendBatch {}", show(execution)),
            Self::Populate { executions, .. } => {
                format!("append to each of {executions} executions")
            }
            Self::Read { execution, from: 0, .. } => format!("read {}", show(execution)),
            Self::Read { execution, from, .. } => format!("read {} from #{from}", show(execution)),
            Self::List { .. } => "list".into(),
            Self::ListPage { limit, .. } => format!("list in pages of {limit}"),
            Self::Subscribe { execution, subscription, .. } => {
                format!("subscribe to {} as {}", show(execution), show(subscription))
            }
            Self::Poll { subscription } => format!("poll {}", show(subscription)),
            Self::Unsubscribe { subscription } => format!("unsubscribe {}", show(subscription)),
            Self::CopyPrefix { from, to, through, metadata, .. } => format!(
                "copy {} through #{through} to {} with {}",
                show(from),
                show(to),
                show(metadata)
            ),
            Self::Delete { execution, .. } => format!("delete {}", show(execution)),
            Self::Truncate { execution, through, .. } => {
                format!("truncate {} through #{through}", show(execution))
            }
            Self::SaveSnapshot { execution, sequence, .. } => {
                format!("saveSnapshot {} #{sequence}", show(execution))
            }
            Self::LoadSnapshot { execution, .. } => format!("loadSnapshot {}", show(execution)),
            Self::Concurrent(steps) => format!(
                "at once: {}",
                steps.iter().map(Self::in_one_line).collect::<Vec<_>>().join(" | ")
            ),
            Self::Kill { during: Some(write), .. } => {
                format!("kill during: {}", write.in_one_line())
            }
            Self::Kill { .. } => "kill".into(),
            Self::Race { execution, processes, rounds, .. } => {
                format!(
                    "{processes} processes race {rounds} or more appends to {}",
                    show(execution)
                )
            }
        };
        let lane =
            self.place().map(|(tenant, _)| format!("tenant {}", show(tenant))).unwrap_or_default();
        Entry { crash: matches!(self, Self::Kill { .. }), ..Entry::new(lane, action) }
    }

    fn in_one_line(&self) -> String {
        let Entry { lane, action, .. } = self.describe();
        format!("{lane} {action}")
    }

    pub fn depends_on_timing(&self) -> bool {
        matches!(self, Self::Concurrent(_) | Self::Kill { .. } | Self::Race { .. })
    }

    /// Whether it is one request that `concurrent` may carry.
    pub fn is_single_request(&self) -> bool {
        match self {
            Self::Append { event, .. } => event.count() == 1,
            Self::Subscribe { .. }
            | Self::Race { .. }
            | Self::Populate { .. }
            | Self::ListPage { .. } => false,
            _ => self.place().is_some(),
        }
    }

    fn check(&self) -> Result<(), &'static str> {
        let names = self
            .place()
            .into_iter()
            .flat_map(|(tenant, execution)| [Some(tenant), execution])
            .flatten();
        if names.map(str::len).any(|length| length > MAX_NAME_BYTES) {
            return Err("a name is longer than 1,024 bytes");
        }
        let is_count = |count: u64| (1..=MAX_REPEAT).contains(&count);
        let total = |events: &[Content]| {
            events.iter().fold(0, |sum: u64, event| sum.saturating_add(event.count()))
        };
        let (holds, rule) = match self {
            Self::Append { event, at, .. } => (
                is_count(event.count()) && (at.is_none() || event.count() == 1),
                "`times` must be 1 to 20,000, and 1 with `at`",
            ),
            Self::AppendBatch { events, .. } => {
                (is_count(total(events)), "a batch must have 1 to 20,000 events")
            }
            Self::Populate { executions, .. } => {
                (is_count(*executions), "`executions` must be 1 to 20,000")
            }
            Self::Read { from, .. } => {
                (*from <= MAX_INTEGER as u64, "`from` is past the protocol's largest integer")
            }
            Self::ListPage { limit, pages, .. } => (
                is_count(*limit as u64) && pages.is_none_or(is_count),
                "`limit` and `pages` must be 1 to 20,000",
            ),
            Self::Race { processes, rounds, .. } => (
                (2..=8).contains(processes) && is_count(*rounds),
                "a race needs 2 to 8 processes and 1 to 20,000 rounds",
            ),
            Self::Kill { during, after_microseconds, .. } => {
                during.as_deref().map(Self::check).transpose()?;
                let adds_events = |step: &Self| {
                    matches!(
                        step,
                        Self::Append { at: None, .. }
                            | Self::AppendBatch { at: None, .. }
                            | Self::CopyPrefix { .. }
                    )
                };
                let fits = during
                    .as_deref()
                    .is_none_or(|step| adds_events(step) && step.is_single_request());
                (
                    fits && *after_microseconds <= 1_000_000,
                    "`during` must be one append, batch or copy, at most a second before the kill",
                )
            }
            Self::Concurrent(steps) => {
                steps.iter().try_for_each(Self::check)?;
                let tenants: HashSet<_> = steps
                    .iter()
                    .filter(|step| step.is_single_request())
                    .filter_map(|step| Some(step.place()?.0))
                    .collect();
                (
                    tenants.len() == steps.len() && (1..=64).contains(&steps.len()),
                    "`concurrent` takes 1 to 64 single requests, each of another tenant",
                )
            }
            _ => (true, ""),
        };
        if holds { Ok(()) } else { Err(rule) }
    }
}

pub(super) fn validate(steps: &[Step]) -> Result<(), (usize, String)> {
    let mut subscriptions = HashSet::new();
    for (index, step) in steps.iter().enumerate() {
        step.check().map_err(|rule| (index, rule.to_owned()))?;
        match step {
            Step::Subscribe { subscription, .. } if !subscriptions.insert(subscription) => {
                return Err((
                    index,
                    format!("the subscription {} is defined twice", show(subscription)),
                ));
            }
            Step::Poll { subscription } | Step::Unsubscribe { subscription }
                if !subscriptions.contains(subscription) =>
            {
                return Err((
                    index,
                    format!("no earlier step defines the subscription {}", show(subscription)),
                ));
            }
            _ => {}
        }
    }
    Ok(())
}
