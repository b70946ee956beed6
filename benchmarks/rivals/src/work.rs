//! Counts what the store is asked to do, so that no tool is taken at its word.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

static CASES: AtomicU64 = AtomicU64::new(0);
static WRITES: AtomicU64 = AtomicU64::new(0);
static LOOKS: AtomicU64 = AtomicU64::new(0);
static EVENTS_READ: AtomicU64 = AtomicU64::new(0);

#[derive(Serialize)]
pub struct Work {
    pub cases: u64,
    pub steps: u64,
    pub writes: u64,
    pub events_read: u64,
}

pub fn count_case() {
    CASES.fetch_add(1, Relaxed);
}

pub fn count_write() {
    WRITES.fetch_add(1, Relaxed);
}

pub fn count_look() {
    LOOKS.fetch_add(1, Relaxed);
}

pub fn count_read(events: usize) {
    count_look();
    EVENTS_READ.fetch_add(events as u64, Relaxed);
}

pub fn totals() -> Work {
    let [cases, writes, looks, events_read] =
        [&CASES, &WRITES, &LOOKS, &EVENTS_READ].map(|counter| counter.load(Relaxed));
    Work { cases, steps: writes + looks, writes, events_read }
}
