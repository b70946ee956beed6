//! The calls that start, read, end and carry on executions.

use serde_json::{Map, Value, json};

use super::flow::{holds_separator, kind};
use super::owner::recorded_parent;
use super::record::Place;
use super::{Caller, Error, Runtime, State, Status, Wait};
use crate::authority::Action;
use crate::store::{Key, SubscriptionId};

/// A new execution.
#[derive(Clone, Debug, Default)]
pub struct Start<'a> {
    /// Its id. It may not be empty, begin with `__loom_`, or hold `::` or `~`.
    pub execution: &'a str,
    /// Its flow.
    pub workflow_id: &'a str,
    /// Folded into `_input`.
    pub input: Value,
    /// Recorded only if the caller shows the lineage or the system grant.
    pub parent: Option<&'a str>,
}

impl Runtime {
    /// Records the caller as the principal, and runs the flow as that principal.
    pub fn start(&self, start: Start<'_>, caller: Caller<'_>) -> Result<(), Error> {
        let key = self.admit(Action::Start, start.execution, start.workflow_id, caller)?;
        check_chosen_id(start.execution)?;
        let trusted = caller.holds(Some(self.lineage_grant())) || caller.holds(self.system_grant());
        let mut payload = Map::new();
        payload.insert("input".into(), start.input);
        payload.insert(
            "principal".into(),
            self.record_of(caller.principal, key.execution, Place::Payload)?,
        );
        payload.extend(
            start.parent.filter(|_| trusted).map(|parent| ("parent".into(), parent.into())),
        );
        self.create(key, start.workflow_id, payload.into())?;
        self.drive(key, None)
    }

    /// The execution's state, with its principal record decrypted.
    pub fn query(&self, execution: &str, caller: Caller<'_>) -> Result<State, Error> {
        let mut state = self.open(self.admit(Action::Query, execution, "", caller)?)?.state;
        if let Some(record) = state.variables.get_mut("_principal") {
            self.unseal(record);
        }
        Ok(state)
    }

    /// Subscribes to the execution's events. Poll the store for them.
    pub fn subscribe(&self, execution: &str, caller: Caller<'_>) -> Result<SubscriptionId, Error> {
        let log = self.open(self.admit(Action::Query, execution, "", caller)?)?;
        Ok(self.store.subscribe(log.key)?)
    }

    /// Ends an execution. Its children go on, and its parent resumes.
    pub fn cancel(&self, execution: &str, caller: Caller<'_>) -> Result<(), Error> {
        let mut log = self.open(self.admit(Action::Cancel, execution, "", caller)?)?;
        if log.state.has_ended() {
            return Err(Error::Refused("the execution has ended"));
        }
        log.write([(kind::CANCELLED, json!({}))])?;
        recorded_parent(&log.first)
            .map_or(Ok(()), |parent| self.drive(Key { execution: parent, ..log.key }, None))
    }

    /// Carries on a running execution on a worker, as its recorded principal (ADR 0111, D6).
    pub fn dispatch(&self, execution: &str, caller: Caller<'_>) -> Result<(), Error> {
        let log = self.open(self.admit(Action::Resume, execution, "", caller)?)?;
        if log.state.status != Status::Running {
            return Err(Error::Refused("the execution is not running"));
        }
        self.drive(log.key, caller.principal)
    }

    /// Carries on whatever a crash left unfinished in a partition.
    pub fn recover(&self, tenant: &str) -> Result<(), Error> {
        let executions = self.store.list(tenant, "", usize::MAX)?;
        executions.iter().try_for_each(|execution| self.drive(Key { tenant, execution }, None))
    }

    /// Resumes the executions of a partition whose timers are due.
    pub fn wake_timers(&self, tenant: &str) -> Result<(), Error> {
        for execution in &self.store.list(tenant, "", usize::MAX)? {
            let Some(mut log) = self.find(Key { tenant, execution })? else { continue };
            if let Status::Suspended(Wait { on, wake_at: Some(wake_at) }) = &log.state.status
                && on == kind::TIMER_FIRED
                && *wake_at <= self.clock.now()
            {
                log.write([
                    (kind::TIMER_FIRED, json!({ "wakeAt": wake_at })),
                    (kind::RESUMED, json!({})),
                ])?;
                self.drive(log.key, None)?;
            }
        }
        Ok(())
    }
}

/// A caller who could pick a child's or a successor's id could put an execution in its place.
pub(super) fn check_chosen_id(execution: &str) -> Result<(), Error> {
    if execution.is_empty() || execution.starts_with("__loom_") || holds_separator(execution) {
        return Err(Error::Refused("this execution id is reserved"));
    }
    Ok(())
}
