//! One run of one case: what was sent, what was witnessed, and what broke.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Capabilities, Requirements, Session, Suite};
use crate::lock;
use crate::report::{Entry, Mark};
use crate::set::Set;
use crate::subject::{Answer, Error, Link, Lost, Protocol};
use crate::text::{excerpt, visible};

/// So that Ctrl-C ends a pause at once.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

/// A violation, as first seen.
#[derive(Clone, Debug)]
pub struct Finding<S: Suite> {
    pub violated: Requirements<S>,
    /// The index of the observing step.
    pub step: usize,
    pub expected: String,
    pub got: String,
    /// Whether it rests on something not arriving in time.
    pub timed: bool,
    /// Whether it stands even if the run was interrupted meanwhile.
    pub is_certain: bool,
    pub clue: Option<Box<S::Clue>>,
    /// What an experiment showed about it, in place of the suite's guesses.
    pub hint: Option<String>,
    /// Shell lines that take the same steps without Tenter, in printable ASCII.
    pub commands: Vec<String>,
    /// What happened, where that is more than the steps.
    pub timeline: Vec<Entry>,
    /// Where it stands for several findings, each of those.
    pub parts: Vec<Finding<S>>,
}

impl<S: Suite> Finding<S> {
    pub fn new(
        violated: impl Into<Requirements<S>>,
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
            is_certain: false,
            clue: None,
            hint: None,
            commands: Vec::new(),
            timeline: Vec::new(),
            parts: Vec::new(),
        }
    }

    /// One that stands for them all, for a suite that goes on judging after a violation.
    pub fn of_all(parts: Vec<Self>) -> Option<Self> {
        let violated = parts.iter().fold(Set::NONE, |all, part| all.union(part.violated));
        let last = parts.iter().max_by_key(|part| part.step)?.clone();
        Some(Self { violated, parts, ..last })
    }
}

/// Why a case ends before its last step.
#[derive(Debug)]
pub enum Stop<S: Suite> {
    Violation(Box<Finding<S>>),
    /// A permitted refusal left nothing to judge.
    Refused,
    /// The whole run cannot go on.
    Halt(Lost),
}

impl<S: Suite> From<Finding<S>> for Stop<S> {
    fn from(finding: Finding<S>) -> Self {
        Self::Violation(Box::new(finding))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome<S: Suite> {
    pub finding: Option<Finding<S>>,
    /// What the finding violated at first sight, before any experiment assigned the blame.
    pub symptom: Requirements<S>,
    /// One set for each step where breaking those requirements was possible.
    pub witnesses: Vec<Requirements<S>>,
    pub steps: Vec<StepRecord<S>>,
    /// Requests that got an answer.
    pub answered: u64,
    /// Permitted refusals.
    pub refused: u64,
    pub situations: Vec<&'static str>,
    pub marks: Vec<Mark>,
    /// How many cases it stands for, if not one.
    pub cases: Option<u64>,
    /// For the report's notes, each with its topic. Only the first on a topic is kept.
    pub remarks: Vec<(&'static str, String)>,
    /// The waits that ran out, for which nothing could be blamed.
    pub missed: u64,
}

#[derive(Clone, Debug, Default)]
pub struct StepRecord<S: Suite> {
    pub skipped: bool,
    pub requests: u64,
    pub trace: S::Trace,
    /// What happened, for the timeline.
    pub note: String,
    /// The step as it was sent, if that says more than [`Suite::describe`].
    pub entry: Option<Entry>,
}

impl<S: Suite> Outcome<S> {
    pub fn violated(&self) -> Requirements<S> {
        self.finding.as_ref().map_or(Set::NONE, |finding| finding.violated)
    }

    pub fn finding_of(&self, requirement: S::Requirement) -> Option<&Finding<S>> {
        let whole = self.finding.as_ref()?;
        Some(whole.parts.iter().find(|part| part.violated.has(requirement)).unwrap_or(whole))
    }

    /// Whether it failed because something did not arrive in time.
    pub fn is_late(&self) -> bool {
        self.finding.as_ref().is_some_and(|finding| finding.timed)
    }

    pub fn witnessed(&self) -> Requirements<S> {
        self.witnesses.iter().fold(Set::NONE, |all, set| all.union(*set))
    }
}

/// A step's index, one of its requests, and the answer.
type Received<S> = (usize, <S as Protocol>::Request, Answer<S>);

/// The runner's view of the subject.
pub struct Trial<'a, S: Suite> {
    pub(super) session: &'a mut Session<S>,
    pub(super) outcome: Outcome<S>,
    in_flight: VecDeque<(usize, S::Request)>,
    /// The step whose requests are being sent.
    pub step: usize,
}

impl<'a, S: Suite> Trial<'a, S> {
    pub(super) fn new(session: &'a mut Session<S>, steps: usize) -> Self {
        let outcome = Outcome { steps: vec![StepRecord::default(); steps], ..Outcome::default() };
        Self { session, outcome, in_flight: VecDeque::new(), step: 0 }
    }

    pub fn capabilities(&self) -> Capabilities<S> {
        self.session.capabilities
    }

    pub fn terms(&self) -> &S::Terms {
        &self.session.terms
    }

    /// For what a survey finds out.
    pub fn terms_mut(&mut self) -> &mut S::Terms {
        &mut self.session.terms
    }

    /// Whether the run ends at its first violation.
    pub fn fails_fast(&self) -> bool {
        self.session.fails_fast
    }

    pub fn is_disposable(&self) -> bool {
        self.session.setting.disposable
    }

    /// Says how far a survey is.
    pub fn set_status(&mut self, status: String) {
        lock(&self.session.journal).status = Some(status);
    }

    /// Counts a record that the operation made, and that could not be deleted.
    pub fn leave_behind(&mut self, operation: &str) {
        *lock(&self.session.journal).left_behind.entry(operation.to_owned()).or_default() += 1;
    }

    /// Sends and waits, whatever the time limit, for a request whose answer must not be lost.
    pub fn call_to_the_end(&mut self, request: S::Request) -> Result<Answer<S>, Stop<S>> {
        let deadline = self.session.deadline.take();
        self.send_again(request);
        let received = self.receive();
        self.session.deadline = deadline;
        Ok(received?.2)
    }

    pub fn memory(&mut self) -> &mut S::Memory {
        &mut self.session.memory
    }

    /// Whether this run is for a report, where a finding is worth a slow experiment.
    pub fn is_narrated(&self) -> bool {
        self.session.narrating
    }

    /// Whether a violation of the requirement would be news, and so is worth an experiment.
    pub fn wants(&self, requirement: S::Requirement) -> bool {
        self.session.wanted.has(requirement)
    }

    /// Takes an experiment that is made only once out of the time that failing cases may take.
    pub fn excuse(&mut self, time: Duration) {
        self.session.time_excused += time;
    }

    pub fn is_on_a_process(&self) -> bool {
        self.session.source.is_a_process()
    }

    /// Sends `open` again, as for a new case. Nothing may be in flight.
    pub fn reopen(&mut self) -> Result<(), Stop<S>> {
        self.session.begin_case().flatten().map_err(|lost| self.stop_for(self.step, lost))
    }

    /// Sends without waiting.
    pub fn send(&mut self, request: S::Request) {
        self.record(self.step).requests += 1;
        self.send_again(request);
    }

    /// Sends a request that only repeats a question, and so does not make the case longer.
    pub fn send_again(&mut self, request: S::Request) {
        self.send_as(self.step, request);
    }

    /// Like [`Trial::send_again`], with a number for [`Trial::receive_any`] to give back.
    pub fn send_as(&mut self, number: usize, request: S::Request) {
        if let Some(link) = &mut self.session.link {
            link.send(&request);
        }
        self.in_flight.push_back((number, request));
    }

    /// Lets the subject begin on what was sent. Otherwise that waits for the next `receive`.
    pub fn flush(&mut self) {
        self.session.link.iter_mut().for_each(|link| link.flush());
    }

    /// Stops waiting for the replies that have not come. They are dropped if they do.
    pub fn forget_replies(&mut self) {
        self.in_flight.clear();
        self.session.link.iter_mut().for_each(|link| link.forget_replies());
    }

    /// Kills the subject, and attaches a new process to what it stored.
    pub fn restart(&mut self, between: impl FnOnce()) -> Result<(), Stop<S>> {
        self.in_flight.clear();
        self.session.link.take().into_iter().for_each(|mut link| link.kill());
        between();
        self.session.link = Some(self.attach()?);
        Ok(())
    }

    /// The oldest unanswered request, with its step and its answer. A crash is never an answer.
    pub fn receive(&mut self) -> Result<Received<S>, Stop<S>> {
        let (step, request) = self.in_flight.pop_front().ok_or_else(nothing_sent)?;
        let received = self.session.receive(&request);
        let answer = self.accept(step, received)?;
        Ok((step, request, answer))
    }

    /// Like [`Trial::receive`], for a subject that replies in any order. Silence is no hang.
    pub fn receive_any(&mut self, wait: Duration) -> Result<Option<Received<S>>, Stop<S>> {
        let requests: Vec<_> = self.in_flight.iter().map(|(_, request)| request).collect();
        let received = self.session.on_link(|link| link.receive_any(&requests, wait));
        let Some((place, answer)) = received.map_err(|lost| self.stop_for(self.step, lost))? else {
            return Ok(None);
        };
        let (step, request) = self.in_flight.remove(place).ok_or_else(nothing_sent)?;
        Ok(Some((
            step,
            request,
            self.accept(step.min(self.outcome.steps.len().saturating_sub(1)), Ok(answer))?,
        )))
    }

    /// Sends and waits. Nothing else may be in flight.
    pub fn call(&mut self, request: S::Request) -> Result<Answer<S>, Stop<S>> {
        self.send(request);
        Ok(self.receive()?.2)
    }

    /// Counts an answer from any of the subject's processes, or turns its absence into a stop.
    pub fn accept(
        &mut self,
        step: usize,
        received: Result<Answer<S>, Lost>,
    ) -> Result<Answer<S>, Stop<S>> {
        match received.map_err(|lost| self.stop_for(step, lost))? {
            Err(error @ Error::Internal(_)) if S::SESSIONS.internal_is_a_crash => {
                Err(Finding::new(S::NO_CRASH, step, "an answer", excerpt(&error.to_string()))
                    .into())
            }
            Err(Error::NotFound(_)) if !S::HAS_NOT_FOUND => Err(Stop::Halt(Lost::Broken(format!(
                "the subject answered `notFound`, which is no error kind of the {} suite",
                S::NAME
            )))),
            answer => {
                self.halt_if_unavailable(answer.as_ref().err())?;
                self.outcome.answered += 1;
                Ok(answer)
            }
        }
    }

    pub fn halt_if_unavailable(&self, error: Option<&Error>) -> Result<(), Stop<S>> {
        let Some(error @ Error::Unavailable(_)) = error else { return Ok(()) };
        Err(Stop::Halt(Lost::Broken(format!("the subject is {}", excerpt(&error.to_string())))))
    }

    pub fn stop_for(&self, step: usize, lost: Lost) -> Stop<S> {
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
    pub fn kill(&mut self, delay: Duration) -> Result<Option<Answer<S>>, Stop<S>> {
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
                .and_then(|(_, request)| link.receive(&request, self.timeout()).ok());
        }
        self.session.link = Some(self.attach()?);
        answer.map(|answer| self.accept(self.step, Ok(answer))).transpose()
    }

    /// Ends the subject, and leaves all that it stored behind. The next case has a new space.
    pub fn abandon_the_space(&mut self) -> Result<(), Stop<S>> {
        self.session.renew().map_err(Stop::Halt)
    }

    /// One more process on the same data.
    pub fn attach(&mut self) -> Result<Box<dyn Link<S>>, Stop<S>> {
        self.session.attach().map_err(Stop::Halt)
    }

    /// For a long step that waits on other links than the session's own.
    pub fn check_the_time(&self) -> Result<(), Stop<S>> {
        if self.session.is_out_of_time() { Err(Stop::Halt(Lost::OutOfTime)) } else { Ok(()) }
    }

    /// Does nothing for a while, unless the run is called off.
    pub fn pause(&self, time: Duration) -> Result<(), Stop<S>> {
        let end = std::time::Instant::now() + time;
        while let Some(left) = end.checked_duration_since(std::time::Instant::now()) {
            self.check_the_time()?;
            if crate::is_interrupted() {
                return Err(Stop::Halt(Lost::Interrupted));
            }
            std::thread::sleep(left.min(LONGEST_SLEEP));
        }
        Ok(())
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.session.setting.timeout
    }

    /// How long to wait for something that may take `full`. Once the run has proven that such a
    /// thing never comes, it is ten times the slowest wait that succeeded, and at least `least`.
    pub fn patience(&self, full: Duration, least: Duration) -> Duration {
        self.session.patience(full, least)
    }

    /// Records a wait that succeeded.
    pub fn waited(&mut self, wait: Duration) {
        self.session.slowest = self.session.slowest.max(wait);
    }

    /// Records that a step could have broken these requirements, and did not.
    pub fn witness(&mut self, requirements: Requirements<S>) {
        self.outcome.witnesses.push(requirements.with(S::NO_CRASH, true));
    }

    /// Like [`Trial::witness`], for a step that already has one.
    pub fn witness_again(&mut self, requirements: Requirements<S>) {
        self.outcome.witnesses.push(requirements);
    }

    /// Records, once in a case, a situation that the report counts.
    pub fn meets(&mut self, situation: &'static str) {
        self.outcome.situations.push(situation);
    }

    /// Adds to the run's coverage.
    pub fn mark(&mut self, mark: Mark) {
        self.outcome.marks.push(mark);
    }

    pub fn count_as_cases(&mut self, cases: u64) {
        self.outcome.cases = Some(cases);
    }

    pub fn remark(&mut self, topic: &'static str, remark: String) {
        if self.outcome.remarks.iter().all(|(known, _)| *known != topic) {
            self.outcome.remarks.push((topic, remark));
        }
    }

    /// Records a wait that ran out. It leaves the run without a verdict, unless that is a failure.
    pub fn miss(&mut self, what: String) {
        self.outcome.missed += 1;
        self.remark("a missed deadline", what);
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
            if !note.is_empty() {
                note.push_str("; ");
            }
            note.push_str(&visible(&text()));
        }
    }

    pub fn record(&mut self, step: usize) -> &mut StepRecord<S> {
        &mut self.outcome.steps[step]
    }

    /// Reads past the answers that a stop left unread, so that the next case starts clean.
    pub(super) fn finish(mut self) -> Outcome<S> {
        while let Some((_, request)) = self.in_flight.pop_front() {
            if self.session.receive(&request).is_err() {
                break;
            }
        }
        self.outcome
    }
}

fn nothing_sent<S: Suite>() -> Stop<S> {
    Stop::Halt(Lost::Broken("Tenter waited for a request that it never sent".into()))
}
