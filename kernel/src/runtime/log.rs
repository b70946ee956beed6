//! One execution's log, open for appending.

use serde_json::{Map, Value, json};

use super::flow::kind;
use super::{Error, Runtime, State};
use crate::store::{Key, StoreError};
use crate::{Event, Snapshot};

/// Marks a start that must have a principal record, so that a stripped one is not taken for legacy.
const SCHEMA: &str = "1.23.0";

pub(super) struct Log<'a> {
    runtime: &'a Runtime,
    pub key: Key<'a>,
    /// The only source of the principal.
    pub first: Event,
    /// The rest, as it was when the log was opened.
    pub later: Vec<Event>,
    pub state: State,
}

impl Runtime {
    pub(super) fn open<'a>(&'a self, key: Key<'a>) -> Result<Log<'a>, Error> {
        self.find(key)?.ok_or(Error::NotFound)
    }

    pub(super) fn find<'a>(&'a self, key: Key<'a>) -> Result<Option<Log<'a>>, StoreError> {
        let mut events = self.store.read(key, 0)?;
        if events.is_empty() {
            return Ok(None);
        }
        let state = match self.saved_state(key)? {
            None => State::fold(&events),
            Some(mut state) => {
                let folded = state.sequence;
                events
                    .iter()
                    .filter(|event| event.sequence > folded)
                    .for_each(|event| state.apply(event));
                state
            }
        };
        let mut log = Log { runtime: self, key, first: events.remove(0), later: events, state };
        log.state.set_origin(&log.first);
        Ok(Some(log))
    }

    /// Writes sequence 0.
    pub(super) fn create(
        &self,
        key: Key<'_>,
        workflow_id: &str,
        payload: Value,
    ) -> Result<(), Error> {
        if !self.options.flows.contains_key(workflow_id) {
            return Err(Error::Refused("there is no such flow"));
        }
        let mut event = self.event(key, workflow_id, 0, kind::STARTED, payload);
        event.metadata.insert("schema".into(), SCHEMA.into());
        match self.store.append(key, &[event]) {
            Err(StoreError::Conflict) => Err(Error::Refused("the execution exists")),
            written => Ok(written?),
        }
    }

    fn saved_state(&self, key: Key<'_>) -> Result<Option<State>, StoreError> {
        let snapshot = if self.options.snapshots { self.store.load_snapshot(key)? } else { None };
        Ok(snapshot.and_then(|snapshot| serde_json::from_value(snapshot.state).ok()))
    }

    fn event(
        &self,
        key: Key<'_>,
        workflow_id: &str,
        sequence: u64,
        event_type: &str,
        payload: Value,
    ) -> Event {
        Event {
            id: format!("{}-{sequence}", key.execution),
            workflow_id: workflow_id.to_owned(),
            execution_id: key.execution.to_owned(),
            event_type: event_type.to_owned(),
            sequence,
            timestamp: self.clock.now(),
            payload,
            metadata: Map::new(),
        }
    }
}

impl Log<'_> {
    /// Appends facts in one write, so that a crash leaves all of them or none.
    pub fn write<'t>(
        &mut self,
        facts: impl IntoIterator<Item = (&'t str, Value)>,
    ) -> Result<(), StoreError> {
        let mut sequence = self.state.sequence;
        let events = facts.into_iter().map(|(event_type, payload)| {
            sequence = sequence.saturating_add(1);
            self.runtime.event(self.key, &self.state.workflow_id, sequence, event_type, payload)
        });
        let events: Vec<Event> = events.collect();
        self.runtime.store.append(self.key, &events)?;
        events.iter().for_each(|event| self.state.apply(event));
        Ok(())
    }

    /// The state holds the record as it is stored, so an encrypted identity stays encrypted here.
    pub fn suspend(&mut self, condition: Value) -> Result<(), StoreError> {
        self.write([(kind::SUSPENDED, json!({ "condition": condition }))])?;
        if !self.runtime.options.snapshots {
            return Ok(());
        }
        let snapshot = Snapshot {
            id: format!("{}-snapshot-{}", self.key.execution, self.state.sequence),
            execution_id: self.key.execution.to_owned(),
            workflow_id: self.state.workflow_id.clone(),
            sequence: self.state.sequence,
            state: json!(self.state),
            created_at: self.runtime.clock.now(),
        };
        self.runtime.store.save_snapshot(self.key, &snapshot)
    }

    /// Fails the present step, after the fact that explains it, if there is one.
    pub fn fail_step(
        &mut self,
        cause: Option<(&str, Value)>,
        error: &str,
        optional: bool,
    ) -> Result<(), StoreError> {
        let failed = (kind::STEP_FAILED, json!({ "stepId": self.step_id(), "error": error }));
        let next = match optional {
            true => (kind::STEP_COMPLETED, json!({ "stepId": self.step_id() })),
            false => (kind::FAILED, json!({ "error": error })),
        };
        self.write(cause.into_iter().chain([failed, next]))
    }

    pub fn count(&self, event_type: &str) -> usize {
        self.later.iter().filter(|event| event.event_type == event_type).count()
    }

    pub fn step_id(&self) -> String {
        self.state.step.to_string()
    }
}
