//! Threads that are kept from one `concurrent` to the next. Starting one costs as much as fifty
//! calls of a store in memory.

use std::sync::mpsc::{self, Sender};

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
    /// Runs the first job on this thread, and each other on one of its own. `None` is a panic.
    pub fn run_at_once<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &mut self,
        mut jobs: impl ExactSizeIterator<Item = F>,
    ) -> Vec<Option<T>> {
        if self.rounds == ROUNDS {
            *self = Self::default();
        }
        self.rounds += 1;
        let first = jobs.next();
        self.threads.resize_with(self.threads.len().max(jobs.len()), spawn);
        let start = |(job, thread): (F, &Sender<Job>)| {
            let (sender, result) = mpsc::sync_channel(1);
            thread.send(Box::new(move || drop(sender.send(job())))).ok();
            result
        };
        let others: Vec<_> = jobs.zip(&self.threads).map(start).collect();
        let others = others.into_iter().map(|result| result.recv().ok());
        first.map(|job| Some(job())).into_iter().chain(others).collect()
    }
}

fn spawn() -> Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    std::thread::spawn(move || jobs.into_iter().for_each(|job| job()));
    sender
}
