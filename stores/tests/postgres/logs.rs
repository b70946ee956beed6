//! Appends, subscriptions and the limits of names and values.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tenter_kernel::Snapshot;
use tenter_kernel::store::{EventStore, Key, KeyPrefix, StoreError};

use crate::{KEY, NEIGHBOUR, event, for_each_scoping};

/// The server compresses an index entry that is too long, so a repeated letter would prove nothing.
fn incompressible(seed: &str, bytes: usize) -> String {
    let noise = (0..).flat_map(|block| Sha256::digest(format!("{seed}{block}")));
    noise.map(|byte| char::from(byte % 128)).filter(|&letter| letter != ':').take(bytes).collect()
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn the_longest_names_and_a_large_value_come_back() {
    let (tenant, execution) = (incompressible("t", 1024), incompressible("e", 1024));
    let events = [event(0, &"\0é".repeat(500_000))];
    let check = |store: &dyn EventStore, key: Key<'_>| {
        let snapshot = Snapshot { state: events[0].payload.clone(), ..Snapshot::default() };
        store.append(key, &events).unwrap();
        store.save_snapshot(key, &snapshot).unwrap();
        assert!(store.read(key, 0).unwrap() == events);
        assert!(store.load_snapshot(key).unwrap() == Some(snapshot));
        assert_eq!(store.list(key.tenant, "", usize::MAX).unwrap(), [key.execution]);
    };
    for_each_scoping("limits", |open| {
        let longest = Key { tenant: &tenant, execution: &execution };
        check(&KeyPrefix(open()), longest);
        let store = open();
        store.clear().unwrap();
        for key in [longest, Key { tenant: "", execution: "" }, Key { tenant: "\0", ..KEY }] {
            check(&store, key);
        }
    });
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn what_cannot_be_held_is_refused_whole() {
    let too_long = incompressible("e", 4000);
    for_each_scoping("refusals", |open| {
        let store = open();
        for result in [
            store.append(Key { execution: &too_long, ..KEY }, &[event(0, "")]),
            store.append(KEY, &[event(0, ""), event(u64::MAX, "")]),
            store.append(KEY, &[event(1, ""), event(0, "")]),
        ] {
            assert!(matches!(result, Err(StoreError::Refused(_))), "{result:?}");
        }
        assert!(store.list(KEY.tenant, "", 10).unwrap().is_empty());
    });
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn stores_that_open_and_append_at_once_have_one_winner_for_each_sequence() {
    for_each_scoping("race", |open| {
        let start = Barrier::new(4);
        let race = |name| {
            start.wait();
            let store = open();
            let events = (0..50).map(|sequence| event(sequence, name));
            let won = events.filter(|event| match store.append(KEY, std::slice::from_ref(event)) {
                Err(StoreError::Conflict) => false,
                result => result.map(|()| true).unwrap(),
            });
            won.collect::<Vec<_>>()
        };
        let mut won: Vec<_> = thread::scope(|scope| {
            let racers = ["a", "b", "c", "d"].map(|name| scope.spawn(move || race(name)));
            racers.into_iter().flat_map(|racer| racer.join().unwrap()).collect()
        });
        won.sort_by_key(|event| event.sequence);
        assert_eq!(won.len(), 50);
        assert_eq!(open().read(KEY, 0).unwrap(), won);
    });
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_waiting_poll_gets_another_stores_appends_once_and_in_order() {
    let events: Vec<_> = (0..100).map(|sequence| event(sequence, &"x".repeat(9000))).collect();
    for_each_scoping("wake", |open| {
        let reader = open();
        let subscription = reader.subscribe(KEY).unwrap();
        let mut delivered = Vec::new();
        thread::scope(|scope| {
            scope.spawn(|| {
                let writer = open();
                for own in events.chunks(1) {
                    writer.append(NEIGHBOUR, &[event(own[0].sequence, "neighbour")]).unwrap();
                    writer.append(KEY, own).unwrap();
                }
            });
            while delivered.len() < events.len() {
                delivered.extend(reader.poll(subscription, Duration::MAX).unwrap());
            }
        });
        assert!(delivered == events);
        assert_eq!(reader.poll(subscription, Duration::from_millis(1)).unwrap(), []);
    });
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_subscription_outlives_truncation_and_deletion() {
    for_each_scoping("outlive", |open| {
        let store = open();
        store.append(KEY, &[event(0, "before")]).unwrap();
        let subscription = store.subscribe(KEY).unwrap();
        store.append(KEY, &[event(1, "cut"), event(2, "last")]).unwrap();
        store.truncate(KEY, u64::MAX).unwrap();
        assert_eq!(store.append(KEY, &[event(1, "again")]), Err(StoreError::Conflict));
        assert_eq!(store.poll(subscription, Duration::ZERO).unwrap(), [event(2, "last")]);
        store.delete(KEY).unwrap();
        store.append(KEY, &[event(0, "anew")]).unwrap();
        assert_eq!(store.poll(subscription, Duration::ZERO).unwrap(), [event(0, "anew")]);
    });
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn delete_takes_one_tenants_log_and_clear_takes_all() {
    for_each_scoping("clear", |open| {
        let store = open();
        let holds =
            |key| (store.read(key, 0).unwrap().len(), store.load_snapshot(key).unwrap().is_some());
        for key in [KEY, NEIGHBOUR] {
            store.append(key, &[event(0, "")]).unwrap();
            store.save_snapshot(key, &Snapshot::default()).unwrap();
        }
        store.delete(KEY).unwrap();
        assert_eq!([holds(KEY), holds(NEIGHBOUR)], [(0, false), (1, true)]);
        store.clear().unwrap();
        assert_eq!(holds(NEIGHBOUR), (0, false));
    });
}
