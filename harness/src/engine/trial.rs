//! One run of one case: what was sent, what was witnessed, and what broke.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Checked, Session};
use crate::capability::Capabilities;
use crate::requirement::{Requirement, Requirements};
use crate::subject::{Answer, Error, Link, Lost};
use crate::text::{excerpt, visible};

/// A violation, as first seen.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub violated: Requirements,
    /// The index of the observing step.
    pub step: usize,
    pub expected: String,
    pub got: String,
    /// Whether it rests on something not arriving in time.
    pub timed: bool,
    pub clue: Option<Box<Clue>>,
}

/// Whose view was wrong, for [`Checked::blame`].
#[derive(Clone, Debug)]
pub(crate) struct Clue {
    pub tenant: String,
    pub execution: Option<String>,
    /// Whether it showed something that it should not have, rather than only too little.
    pub surplus: bool,
}

impl Finding {
    pub fn new(
        violated: impl Into<Requirements>,
        step: usize,
        expected: impl Into<String>,
        got: impl Into<String>,
    ) -> Self {
        Self {
            violated: violated.into(),
            step,
            expected: expected.into(),
            got: got.into(),
            timed: false,
            clue: None,
        }
    }
}

/// Why a case ends before its last step.
#[derive(Debug)]
pub(crate) enum Stop {
    Violation(Box<Finding>),
    /// A permitted refusal left nothing to judge.
    Refused,
    /// The whole run cannot go on.
    Halt(Lost),
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Violation(Box::new(finding))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    pub finding: Option<Finding>,
    /// One set for each step where breaking those requirements was possible.
    pub witnesses: Vec<Requirements>,
    pub steps: Vec<StepRecord>,
    /// Requests that got an answer.
    pub answered: u64,
    /// Permitted refusals.
    pub refused: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StepRecord {
    pub skipped: bool,
    pub requests: u64,
    /// An upper bound on the store writes that it made, for crash sweeps.
    pub writes: u64,
    /// If the step was rightly turned down: the requirement by which it changed nothing.
    pub without_effect: Option<Requirement>,
    /// What happened, for the timeline.
    pub note: String,
}

impl Outcome {
    pub fn witnessed(&self) -> Requirements {
        self.witnesses.iter().fold(Requirements::default(), |all, set| all.union(*set))
    }
}

/// The runner's view of the subject.
pub(crate) struct Trial<'a, S: Checked> {
    pub(super) session: &'a mut Session<S>,
    pub(super) outcome: Outcome,
    in_flight: VecDeque<(usize, S::Request)>,
    /// The step whose requests are being sent.
    pub step: usize,
}

impl<'a, S: Checked> Trial<'a, S> {
    pub(super) fn new(session: &'a mut Session<S>, steps: usize) -> Self {
        let outcome = Outcome { steps: vec![StepRecord::default(); steps], ..Outcome::default() };
        Self { session, outcome, in_flight: VecDeque::new(), step: 0 }
    }

    pub fn capabilities(&self) -> Capabilities {
        self.session.capabilities
    }

    /// Sends without waiting.
    pub fn send(&mut self, request: S::Request) {
        self.record(self.step).requests += 1;
        self.send_again(request);
    }

    /// Sends a request that only repeats a question, and so does not make the case longer.
    pub fn send_again(&mut self, request: S::Request) {
        if let Some(link) = &mut self.session.link {
            link.send(&request);
        }
        self.in_flight.push_back((self.step, request));
    }

    /// The oldest unanswered request, with its step and its answer. A crash is never an answer.
    pub fn receive(&mut self) -> Result<(usize, S::Request, Answer<S>), Stop> {
        let nothing_sent =
            || Stop::Halt(Lost::Broken("Tenter waited for a request that it never sent".into()));
        let (step, request) = self.in_flight.pop_front().ok_or_else(nothing_sent)?;
        let received = self.session.receive(&request);
        let answer = self.accept(step, received)?;
        Ok((step, request, answer))
    }

    /// Sends and waits. Nothing else may be in flight.
    pub fn call(&mut self, request: S::Request) -> Result<Answer<S>, Stop> {
        self.send(request);
        Ok(self.receive()?.2)
    }

    /// Counts an answer from any of the subject's processes, or turns its absence into a stop.
    pub fn accept(
        &mut self,
        step: usize,
        received: Result<Answer<S>, Lost>,
    ) -> Result<Answer<S>, Stop> {
        match received.map_err(|lost| self.stop_for(step, lost))? {
            Err(error @ Error::Internal(_)) => {
                Err(Finding::new(S::NO_CRASH, step, "an answer", excerpt(&error.to_string()))
                    .into())
            }
            Err(error @ Error::Unavailable(_)) => Err(Stop::Halt(Lost::Broken(format!(
                "the subject is {}",
                excerpt(&error.to_string())
            )))),
            answer => {
                self.outcome.answered += 1;
                Ok(answer)
            }
        }
    }

    pub fn stop_for(&self, step: usize, lost: Lost) -> Stop {
        match lost {
            Lost::Died(cause) => Finding::new(S::NO_CRASH, step, "an answer", cause).into(),
            Lost::Hung(_) => Finding {
                timed: true,
                ..Finding::new(S::NO_CRASH, step, "an answer", lost.to_string())
            }
            .into(),
            lost => Stop::Halt(lost),
        }
    }

    /// Kills the subject after `delay`, and attaches a new process to what it stored. Returns the
    /// answer to the request in flight, if it got out in time.
    pub fn kill(&mut self, delay: Duration) -> Result<Option<Answer<S>>, Stop> {
        let mut answer = None;
        if let Some(mut link) = self.session.link.take() {
            link.flush();
            let started = std::time::Instant::now();
            // Sleeping is too coarse to land inside a write.
            while started.elapsed() < delay {
                std::hint::spin_loop();
            }
            link.kill();
            answer = self
                .in_flight
                .pop_front()
                .and_then(|(_, request)| link.receive(&request, self.session.timeout).ok());
        }
        self.session.link = Some(self.attach()?);
        answer.map(|answer| self.accept(self.step, Ok(answer))).transpose()
    }

    /// One more process on the same data.
    pub fn attach(&mut self) -> Result<Box<dyn Link<S>>, Stop> {
        self.session.attach().map_err(Stop::Halt)
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.session.timeout
    }

    /// How long an event may take to reach a subscriber.
    pub fn delivery_patience(&self) -> Duration {
        self.session.delivery_patience()
    }

    pub fn delivered_after(&mut self, wait: Duration) {
        self.session.slowest = self.session.slowest.max(wait);
    }

    /// Records that a step could have broken these requirements, and did not.
    pub fn witness(&mut self, requirements: Requirements) {
        self.outcome.witnesses.push(requirements.with(S::NO_CRASH, true));
    }

    pub fn skip(&mut self) {
        self.record(self.step).skipped = true;
    }

    pub fn refused(&mut self, step: usize, error: &Error) {
        self.outcome.refused += 1;
        self.note(step, || excerpt(&error.to_string()));
    }

    /// Adds to a step's line in the timeline. `text` is called only when one is being written.
    pub fn note(&mut self, step: usize, text: impl FnOnce() -> String) {
        if self.session.narrating {
            let note = &mut self.record(step).note;
            *note =
                [note.as_str(), &visible(&text())].join(if note.is_empty() { "" } else { "; " });
        }
    }

    pub fn record(&mut self, step: usize) -> &mut StepRecord {
        &mut self.outcome.steps[step]
    }

    /// Reads past the answers that a stop left unread, so that the next case starts clean.
    pub(super) fn finish(mut self) -> Outcome {
        while let Some((_, request)) = self.in_flight.pop_front() {
            if self.session.receive(&request).is_err() {
                break;
            }
        }
        self.outcome
    }
}
