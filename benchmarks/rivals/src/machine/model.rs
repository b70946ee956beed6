//! The reference state machine. proptest runs it twice for each case, so it holds no whole events.

use std::rc::Rc;

use proptest::prelude::*;
use proptest_state_machine::ReferenceStateMachine;
use serde_json::Value;

use super::names::{STREAMS, Stream, streams};
use super::transitions;

#[derive(Clone, Debug)]
pub struct Transition {
    pub stream: usize,
    pub action: Action,
}

/// Sequences are counted `back` from the end of the log, so that they survive shrinking.
#[derive(Clone, Debug)]
pub enum Action {
    Append { payload: Rc<Value> },
    AppendBatch { payload: Rc<Value>, count: usize },
    AppendTaken { back: usize },
    SaveSnapshot { back: usize },
    Truncate { back: usize },
    Delete,
    Read,
    ReadTail { back: usize },
    List,
    LoadSnapshot,
}

impl Action {
    pub fn is_look(&self) -> bool {
        matches!(self, Self::Read | Self::ReadTail { .. } | Self::List | Self::LoadSnapshot)
    }
}

#[derive(Clone, Debug)]
pub struct Model {
    pub streams: Rc<[Stream; STREAMS]>,
    pub logs: [Log; STREAMS],
    /// Stamps each write, so that equal payloads of two streams can be told apart.
    pub clock: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    /// The sequence and time of each snapshot.
    pub snapshots: Vec<(u64, i64)>,
    pub truncated_through: u64,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub sequence: u64,
    pub time: i64,
    pub payload: Rc<Value>,
}

impl Log {
    /// A sequence that the log has, or 0 if it is empty.
    pub fn sequence(&self, back: usize) -> u64 {
        self.entries.iter().rev().nth(back).map_or(0, |entry| entry.sequence)
    }

    /// Always below the last sequence.
    fn truncation(&self, back: usize) -> u64 {
        self.sequence(back + 1).max(self.truncated_through + 1)
    }

    pub fn can_truncate(&self) -> bool {
        self.entries.len() > 2
    }

    fn extend(&mut self, payload: &Rc<Value>, count: usize, time: i64) {
        let next = self.entries.last().map_or(0, |last| last.sequence + 1);
        let entry = |sequence| Entry { sequence, time, payload: Rc::clone(payload) };
        self.entries.extend((next..).take(count).map(entry));
    }
}

pub struct Reference<const INVARIANT: bool>;

impl<const INVARIANT: bool> ReferenceStateMachine for Reference<INVARIANT> {
    type State = Model;
    type Transition = Transition;

    fn init_state() -> BoxedStrategy<Model> {
        thread_local! {
            // Built once, because this function is called for every case.
            static EMPTY: BoxedStrategy<Model> = streams()
                .prop_map(|names| Model { streams: names.into(), logs: <_>::default(), clock: 0 })
                .boxed();
        }
        EMPTY.with(Clone::clone)
    }

    fn transitions(model: &Model) -> BoxedStrategy<Transition> {
        transitions::from(model, !INVARIANT)
    }

    fn preconditions(model: &Model, transition: &Transition) -> bool {
        let log = &model.logs[transition.stream];
        match transition.action {
            Action::AppendTaken { .. } => !log.entries.is_empty(),
            Action::SaveSnapshot { back } => {
                let sequence = log.sequence(back);
                !log.entries.is_empty() && log.snapshots.iter().all(|(at, _)| *at != sequence)
            }
            Action::Truncate { .. } => log.can_truncate(),
            _ => true,
        }
    }

    fn apply(mut model: Model, transition: &Transition) -> Model {
        model.clock += 1;
        let log = &mut model.logs[transition.stream];
        match &transition.action {
            Action::Append { payload } => log.extend(payload, 1, model.clock),
            Action::AppendBatch { payload, count } => log.extend(payload, *count, model.clock),
            Action::SaveSnapshot { back } => log.snapshots.push((log.sequence(*back), model.clock)),
            Action::Truncate { back } => {
                log.truncated_through = log.truncation(*back);
                log.entries.retain(|entry| !(1..=log.truncated_through).contains(&entry.sequence));
            }
            Action::Delete => *log = Log::default(),
            _ => {}
        }
        model
    }
}
