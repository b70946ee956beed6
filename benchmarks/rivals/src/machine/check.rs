//! Applies transitions to the store, and compares each answer with the model.

use std::cell::Cell;

use proptest_state_machine::StateMachineTest;
use serde_json::Value;
use tenter::Error;
use tenter::store::{Event, Snapshot, Store};

use super::model::{Action, Entry, Model, Reference, Transition};
use super::names::{STREAMS, Stream};
use crate::fault::Fault;
use crate::store::MemoryStore;
use crate::work;

thread_local! {
    // `init_test` has no argument that could carry this.
    pub static FAULT: Cell<Fault> = const { Cell::new(Fault::None) };
}

pub struct StoreTest<const INVARIANT: bool>;

impl<const INVARIANT: bool> StateMachineTest for StoreTest<INVARIANT> {
    type SystemUnderTest = MemoryStore;
    type Reference = Reference<INVARIANT>;

    fn init_test(_: &Model) -> MemoryStore {
        work::count_case();
        MemoryStore::new(FAULT.get())
    }

    fn apply(mut store: MemoryStore, model: &Model, transition: Transition) -> MemoryStore {
        let Transition { stream, action } = transition;
        match action {
            Action::Read => read(&mut store, model, stream, 0),
            Action::ReadTail { back } => {
                read(&mut store, model, stream, model.logs[stream].sequence(back));
            }
            Action::List => list(&mut store, model, stream),
            Action::LoadSnapshot => load_snapshot(&mut store, model, stream),
            Action::AppendTaken { back } => append_taken(&mut store, model, stream, back),
            _ => write(&mut store, model, stream, &action).expect("a write"),
        }
        // `check_invariants` lends the store immutably, and its reads take `&mut self`.
        if INVARIANT {
            look_at_everything(&mut store, model);
        }
        store
    }

    fn teardown(mut store: MemoryStore, model: Model) {
        if !INVARIANT {
            look_at_everything(&mut store, &model);
        }
    }
}

/// The model already holds the write.
fn write(store: &mut MemoryStore, model: &Model, at: usize, action: &Action) -> Result<(), Error> {
    let (Stream { tenant, execution }, log) = (&model.streams[at], &model.logs[at]);
    let newest = |count| log.entries[log.entries.len() - count..].iter();
    let events = |count| newest(count).map(|entry| event(execution, entry)).collect::<Vec<_>>();
    match *action {
        Action::Append { .. } => store.append(tenant, execution, &events(1)[0]),
        Action::AppendBatch { count, .. } => store.append_batch(tenant, execution, &events(count)),
        Action::SaveSnapshot { back } => {
            let new = snapshot(execution, (log.sequence(back), model.clock));
            store.save_snapshot(tenant, execution, &new)
        }
        Action::Truncate { .. } => store.truncate(tenant, execution, log.truncated_through),
        Action::Delete => store.delete(tenant, execution),
        _ => unreachable!("not a write"),
    }
}

fn append_taken(store: &mut MemoryStore, model: &Model, at: usize, back: usize) {
    let Stream { tenant, execution } = &model.streams[at];
    let sequence = model.logs[at].sequence(back);
    let entry = Entry { sequence, time: model.clock, payload: Value::from("late").into() };
    let answer = store.append(tenant, execution, &event(execution, &entry));
    assert!(matches!(answer, Err(Error::Conflict(_))));
}

fn look_at_everything(store: &mut MemoryStore, model: &Model) {
    for stream in 0..STREAMS {
        read(store, model, stream, 0);
        load_snapshot(store, model, stream);
    }
    // The bystander has the tenant of the first.
    list(store, model, 0);
    list(store, model, 1);
}

fn read(store: &mut MemoryStore, model: &Model, at: usize, from: u64) {
    let Stream { tenant, execution } = &model.streams[at];
    let got = store.read(tenant, execution, from).expect("a read");
    let got = got.iter().map(|one| (&one.execution_id, one.sequence, one.timestamp, &one.payload));
    let expected = model.logs[at].entries.iter().filter(|entry| entry.sequence >= from);
    assert!(got.eq(expected.map(|one| (execution, one.sequence, one.time, &*one.payload))));
}

fn list(store: &mut MemoryStore, model: &Model, at: usize) {
    let tenant = &model.streams[at].tenant;
    let got = store.list(tenant).expect("a list");
    let all = model.streams.iter().zip(&model.logs);
    let mut own = all.filter(|(stream, log)| stream.tenant == *tenant && !log.entries.is_empty());
    assert_eq!(got.len(), own.clone().count());
    assert!(own.all(|(stream, _)| got.contains(&stream.execution)));
}

fn load_snapshot(store: &mut MemoryStore, model: &Model, at: usize) {
    let Stream { tenant, execution } = &model.streams[at];
    let got = store.load_snapshot(tenant, execution).expect("a load");
    let expected = model.logs[at].snapshots.iter().max().copied();
    assert_eq!(got.map(|one| (one.sequence, one.created_at)), expected);
}

fn event(execution: &str, entry: &Entry) -> Event {
    Event {
        id: format!("{execution}-{}", entry.sequence),
        workflow_id: "wf".into(),
        execution_id: execution.into(),
        event_type: "STEP_COMPLETED".into(),
        sequence: entry.sequence,
        timestamp: entry.time,
        payload: Value::clone(&entry.payload),
        ..Event::default()
    }
}

fn snapshot(execution: &str, (sequence, time): (u64, i64)) -> Snapshot {
    Snapshot {
        id: format!("{execution}-snapshot-{sequence}"),
        execution_id: execution.into(),
        workflow_id: "wf".into(),
        sequence,
        state: time.into(),
        created_at: time,
    }
}
