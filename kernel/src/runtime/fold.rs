//! From a log to a state. The fold is pure, and no event can make it fail.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Amounts;
use super::flow::kind;
use crate::Event;

/// What an execution's log adds up to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct State {
    /// Whether it runs, waits or has ended.
    pub status: Status,
    /// The sequence of the last event.
    pub sequence: u64,
    /// The flow that it runs now.
    pub workflow_id: String,
    /// The index of the instruction that it is at.
    pub step: usize,
    /// What it has spent, its predecessors' spending included.
    pub spent: Amounts,
    /// `_input`, `_principal`, `_parent`, `_chain`, `_approvals` and the other reserved keys.
    pub variables: Map<String, Value>,
}

/// Where an execution is in its life.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Status {
    /// It has work to do.
    #[default]
    Running,
    /// It waits.
    Suspended(Wait),
    /// It ran to its end.
    Completed,
    /// A step failed. Only a migration reopens it.
    Failed,
    /// It was ended early.
    Cancelled,
    /// A successor took over.
    Continued,
}

/// What a suspended execution waits for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Wait {
    /// The event type that ends the wait.
    pub on: String,
    /// When a timer is due.
    pub wake_at: Option<i64>,
}

impl State {
    /// Folds a whole log.
    pub fn fold<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut state = Self::default();
        events.into_iter().for_each(|event| state.apply(event));
        state
    }

    /// Folds one more event.
    pub fn apply(&mut self, event: &Event) {
        self.sequence = event.sequence;
        let payload = &event.payload;
        match event.event_type.as_str() {
            kind::STARTED if event.sequence == 0 => self.start(event),
            _ if event.sequence == 0 => self.workflow_id.clone_from(&event.workflow_id),
            kind::STEP_COMPLETED => self.step = self.step.saturating_add(1),
            kind::SUSPENDED => self.suspend(payload),
            kind::RESUMED => self.resume(),
            kind::MIGRATED => self.migrate(payload),
            kind::METERED => {
                self.spent.add(&Amounts::of(payload));
                self.merge("_resources", json!(self.spent));
            }
            kind::APPROVAL_GRANTED => {
                let mut approval = pick(payload, &["actor", "verifiedBy", "on"]);
                approval.insert("at".into(), event.timestamp.into());
                self.push("_approvals", approval.into());
            }
            kind::EFFECT_DENIED => self.push("_denials", payload.clone()),
            kind::DENIED => self.push("_executionDenials", payload.clone()),
            kind::TIMER_FIRED => self.push("_timers", payload.clone()),
            kind::QUOTA_EXCEEDED => self.merge("_resources", json!({ "exceeded": payload })),
            kind::COMPLETED => self.status = Status::Completed,
            kind::FAILED => self.status = Status::Failed,
            kind::CANCELLED => self.status = Status::Cancelled,
            kind::CONTINUED => self.status = Status::Continued,
            _ => {}
        }
    }

    /// Whether the execution will do nothing more by itself.
    pub fn has_ended(&self) -> bool {
        !matches!(self.status, Status::Running | Status::Suspended(_))
    }

    /// Sets the keys that only sequence 0 may decide, whatever a snapshot said (ADR 0111, D1).
    pub(super) fn set_origin(&mut self, first: &Event) {
        let start = Some(first).filter(|first| first.event_type == kind::STARTED);
        let payload = |key| start?.payload.get(key);
        let stamped = |key| start?.metadata.get(key).filter(|value| value.is_object());
        let recorded =
            stamped("forkedBy").or(payload("principal").filter(|value| value.is_object()));
        let chained = payload("chainId").is_some_and(Value::is_string)
            && payload("generation").is_some_and(Value::is_i64);
        let chain = chained
            .then(|| pick(&first.payload, &["chainId", "generation", "continuedFrom"]).into());
        self.set("_principal", recorded.cloned());
        self.set("_parent", payload("parent").filter(|value| value.is_string()).cloned());
        self.set("_chain", stamped("forkChain").cloned().or(chain));
    }

    fn start(&mut self, event: &Event) {
        self.workflow_id.clone_from(&event.workflow_id);
        self.spent = event.payload.get("spent").map(Amounts::of).unwrap_or_default();
        self.set("_input", event.payload.get("input").cloned());
        self.set_origin(event);
    }

    fn suspend(&mut self, payload: &Value) {
        let on = payload.pointer("/condition/on").and_then(Value::as_str).unwrap_or_default();
        let wake_at = payload.pointer("/condition/wakeAt").and_then(Value::as_i64);
        self.status = Status::Suspended(Wait { on: on.to_owned(), wake_at });
    }

    /// A wait's step is over once it resumes. A failed step is tried again.
    fn resume(&mut self) {
        match self.status {
            Status::Suspended(_) => self.step = self.step.saturating_add(1),
            Status::Failed => {}
            _ => return,
        }
        self.status = Status::Running;
    }

    fn migrate(&mut self, payload: &Value) {
        let Some(target) = payload.get("toFlowId").and_then(Value::as_str) else { return };
        target.clone_into(&mut self.workflow_id);
        self.set("_migratedTo", Some(target.into()));
        self.push("_migrations", pick(payload, &["toFlowId", "strategy"]).into());
        if let Some(input) = payload.get("migratedInput") {
            self.set("_input", Some(input.clone()));
        }
    }

    fn set(&mut self, key: &str, value: Option<Value>) {
        match value {
            Some(value) => self.variables.insert(key.to_owned(), value),
            None => self.variables.remove(key),
        };
    }

    fn merge(&mut self, key: &str, value: Value) {
        match (self.variables.get_mut(key), value) {
            (Some(Value::Object(members)), Value::Object(more)) => members.extend(more),
            (_, value) => self.set(key, Some(value)),
        }
    }

    fn push(&mut self, key: &str, value: Value) {
        match self.variables.get_mut(key) {
            Some(Value::Array(list)) => list.push(value),
            _ => self.set(key, Some(Value::Array(vec![value]))),
        }
    }
}

fn pick(value: &Value, keys: &[&str]) -> Map<String, Value> {
    keys.iter().filter_map(|key| Some(((*key).to_owned(), value.get(key)?.clone()))).collect()
}
