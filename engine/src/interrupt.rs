//! Ctrl-C, as every wait and loop sees it.

use std::sync::atomic::{AtomicU32, Ordering};

static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

/// Makes every run in this process wind up and report what it has.
pub fn interrupt() {
    INTERRUPTS.fetch_add(1, Ordering::Relaxed);
}

pub fn is_interrupted() -> bool {
    INTERRUPTS.load(Ordering::Relaxed) > 0
}

/// After a second Ctrl-C, no adapter is given time to clean up.
pub(crate) fn is_insistent() -> bool {
    INTERRUPTS.load(Ordering::Relaxed) > 1
}
