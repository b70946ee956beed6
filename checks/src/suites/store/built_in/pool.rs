//! Threads that are kept from one `concurrent` to the next. Starting one costs as much as fifty
//! calls of a store in memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Barrier};

type Job = Box<dyn FnOnce() + Send>;

/// The allocator keeps a thread's largest blocks until it ends, so they are replaced this often.
const ROUNDS: u32 = 32;

/// Its threads end when it is dropped.
#[derive(Default)]
pub(super) struct Pool {
    threads: Vec<Sender<Job>>,
    rounds: u32,
}

impl Pool {
    /// Starts the jobs together: the first on this thread, and each other on one of its own.
    /// `None` is a panic.
    pub fn run_at_once<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &mut self,
        jobs: impl ExactSizeIterator<Item = F>,
    ) -> Vec<Option<T>> {
        if self.rounds == ROUNDS {
            *self = Self::default();
        }
        self.rounds += 1;
        let barrier = Arc::new(Barrier::new(jobs.len()));
        let mut jobs = jobs.map(|job| {
            let barrier = Arc::clone(&barrier);
            move || {
                barrier.wait();
                catch_unwind(AssertUnwindSafe(job)).ok()
            }
        });
        let first = jobs.next();
        self.threads.resize_with(self.threads.len().max(jobs.len()), spawn);
        let mut results = Vec::new();
        for (job, thread) in jobs.zip(&self.threads) {
            let (sender, result) = mpsc::sync_channel(1);
            thread.send(Box::new(move || drop(sender.send(job())))).ok();
            results.push(result);
        }
        let others = results.into_iter().map(|result| result.recv().ok().flatten());
        first.map(|job| job()).into_iter().chain(others).collect()
    }
}

fn spawn() -> Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    std::thread::spawn(move || jobs.into_iter().for_each(|job| job()));
    sender
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_spoils_no_other_job_and_no_later_round() {
        let job = |number: u32| move || 6_u32.checked_div(number).unwrap();
        let mut pool = Pool::default();
        assert_eq!(pool.run_at_once([1, 0, 3].map(job).into_iter()), [Some(6), None, Some(2)]);
        assert_eq!(pool.run_at_once([0, 2, 3].map(job).into_iter()), [None, Some(3), Some(2)]);
    }
}
