//! When a request may leave. Requests take turns, and those of a race share one moment.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};

use tenter_engine::lock;

thread_local! {
    /// Whether this thread's next request has waited already, with the others of its race.
    static HAS_WAITED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Pace {
    /// The most requests in a second.
    rate: u32,
    next_turn: Mutex<Instant>,
}

impl Pace {
    pub(super) fn new(rate: u32) -> Self {
        Self { rate: rate.max(1), next_turn: Mutex::new(Instant::now()) }
    }

    pub fn allows_a_race(&self) -> bool {
        self.rate > 1
    }

    pub(super) fn wait_for_a_turn(&self) {
        if !HAS_WAITED.take() {
            self.wait_for_turns(1);
        }
    }

    /// The first request of each call leaves at the same moment, unless the rate is too low for that.
    pub fn at_once<C: Sync, R: Send>(&self, calls: &[C], send: impl Fn(&C) -> R + Sync) -> Vec<R> {
        let count = u32::try_from(calls.len()).ok().filter(|count| (1..=self.rate).contains(count));
        if let Some(count) = count {
            self.wait_for_turns(count);
        }
        let start = Barrier::new(calls.len());
        let run = |call| {
            HAS_WAITED.set(count.is_some());
            start.wait();
            send(call)
        };
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(calls.iter().map(|call| scope.spawn(move || run(call))));
            let ends = threads.into_iter().map(|thread| thread.join());
            ends.map(|end| end.unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }

    /// An interrupt does not end the wait, since the clean-up after it needs its turns.
    fn wait_for_turns(&self, count: u32) {
        let now = Instant::now();
        std::thread::sleep(self.book(count, now) - now);
    }

    /// When `count` requests may leave. Turns stay free on both sides, so no second has too many.
    fn book(&self, count: u32, now: Instant) -> Instant {
        let interval = Duration::from_secs(1) / self.rate;
        let mut next = lock(&self.next_turn);
        let turn = now.max(*next + interval * (count - 1));
        *next = turn + interval * count;
        turn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_second_has_more_requests_than_the_rate() {
        for rate in [4, 5, 25] {
            let (pace, now) = (Pace::new(rate), Instant::now());
            let counts = [1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 2, 2, 3, 2].into_iter().cycle().take(100);
            let turns = Vec::from_iter(counts.map(|count| (pace.book(count, now), count)));
            let busiest = turns.iter().map(|(start, _)| {
                let second = *start..*start + Duration::from_secs(1);
                turns.iter().filter(|(turn, _)| second.contains(turn)).map(|one| one.1).sum::<u32>()
            });
            assert!(busiest.max().is_some_and(|most| (rate / 2..=rate).contains(&most)), "{rate}");
        }
    }
}
