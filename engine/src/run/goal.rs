//! What an experiment on a failing case asks of each changed one.

use std::time::{Duration, Instant};

use super::retry::{retry, violating};
use super::{Outcome, Session, Suite};
use crate::cause::Cause;
use crate::interrupt::is_interrupted;
use crate::subject::Lost;

/// What a changed case must still do.
#[derive(Clone, Copy)]
pub(super) struct Goal<'a, S: Suite> {
    pub requirement: S::Requirement,
    pub deadline: Instant,
    /// Progress moves the deadline this far ahead, but not past `limit`.
    pub extension: Duration,
    pub limit: Instant,
    /// It must not slip into a failure of a kind that is already known.
    pub avoided: &'a [Cause],
}

impl<S: Suite> Goal<'_, S> {
    pub fn new(requirement: S::Requirement, deadline: Instant) -> Self {
        Self { requirement, deadline, extension: Duration::ZERO, limit: deadline, avoided: &[] }
    }

    pub fn extend(&mut self) {
        self.deadline = self.limit.min(Instant::now() + self.extension).max(self.deadline);
    }

    /// No progress moves its deadline.
    pub fn in_half_the_time(&self) -> Self {
        let now = Instant::now();
        let deadline = self.deadline.min(now + self.deadline.saturating_duration_since(now) / 2);
        Self { deadline, limit: deadline, ..*self }
    }

    pub fn is_out_of_time(&self) -> bool {
        is_interrupted() || Instant::now() > self.deadline
    }

    /// The outcome, if the steps violate the requirement. `None` too once the run is called off.
    pub fn met_by(
        &self,
        session: &mut Session<S>,
        steps: &[S::Step],
    ) -> Result<Option<Outcome<S>>, Lost> {
        let runs = session.runs_of_an_experiment(steps);
        let is_final = |outcome: &Outcome<S>| {
            outcome.violated().has(self.requirement) || self.is_out_of_time()
        };
        violating(self.requirement, retry(runs, is_final, || session.examine(steps)))
    }
}
