//! A worker's subject, kept from case to case and restarted when it is lost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arbitrary::Unstructured;
use tempfile::TempDir;

use super::shrink::shrink;
use super::{Capabilities, Finding, Outcome, Requirements, Shape, Stop, Suite, Trial};
use crate::draw::Draw;
use crate::report::Failure;
use crate::requirement::Capability;
use crate::subject::{Answer, Heartbeat, Hello, Link, Lost, Open, Source};

/// A hurried wait for a reply is ten times the slowest so far, and at least this.
const HURRIED_REPLY: Duration = Duration::from_millis(200);
/// A framework checks many cases while it shrinks its bytes, so each check must be brief.
const TIME_TO_SHRINK_ONE: Duration = Duration::from_secs(1);

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How a subject is run.
#[derive(Clone, Copy)]
pub struct Setting {
    pub timeout: Option<Duration>,
    /// Removes what the subject stored under a space, once the session is over.
    pub clean_up: Option<fn(&str)>,
}

impl Default for Setting {
    fn default() -> Self {
        Self { timeout: Some(DEFAULT_TIMEOUT), clean_up: None }
    }
}

pub struct Session<S: Suite> {
    source: Source<S>,
    pub(super) link: Option<Box<dyn Link<S>>>,
    pub(super) hello: Hello,
    pub(super) capabilities: Capabilities<S>,
    pub(super) terms: S::Terms,
    pub(super) memory: S::Memory,
    heartbeat: Arc<Heartbeat>,
    open: Open,
    /// Whether any process has been sent `open`.
    has_opened: bool,
    pub(super) setting: Setting,
    pub(super) slowest: Duration,
    /// Once something is proven not to arrive, waiting in full for each further one teaches nothing.
    pub(super) hurried: bool,
    pub(super) narrating: bool,
    /// Removed after the link has ended.
    _scratch: TempDir,
}

impl<S: Suite> Session<S> {
    pub fn start(
        source: Source<S>,
        setting: Setting,
        heartbeat: Arc<Heartbeat>,
    ) -> Result<Self, Lost> {
        let scratch = tempfile::Builder::new().prefix("tenter-").tempdir();
        let scratch = scratch
            .map_err(|error| Lost::Broken(format!("there is no scratch folder: {error}")))?;
        let memory = S::Memory::default();
        let open = Open {
            space: format!("tenter_{:012x}", fastrand::u64(..1 << 48)),
            dir: scratch.path().to_owned(),
            fresh: true,
            more: S::opening(&memory),
        };
        let link = source.start(setting.timeout, &heartbeat)?;
        Ok(Self {
            source,
            hello: link.hello().clone(),
            capabilities: Capability::named(&link.hello().capabilities),
            terms: link.terms().clone(),
            link: Some(link),
            memory,
            heartbeat,
            open,
            has_opened: false,
            setting,
            slowest: Duration::ZERO,
            hurried: false,
            narrating: false,
            _scratch: scratch,
        })
    }

    /// Runs one case, and shrinks it if it fails.
    pub fn check(&mut self, steps: Vec<S::Step>) -> Result<Option<Failure>, Lost> {
        let outcome = self.examine(&steps)?;
        let Some(requirement) = outcome.violated().iter().next() else { return Ok(None) };
        let deadline = Instant::now() + TIME_TO_SHRINK_ONE;
        Ok(Some(match shrink(self, steps.clone(), requirement, deadline)? {
            Some((steps, outcome)) => outcome.failure(requirement, &steps, true),
            None => outcome.failure(requirement, &steps, false),
        }))
    }

    /// Like [`Session::check`], for the case that a generator makes of the bytes.
    pub fn check_drawn(
        &mut self,
        bytes: &[u8],
        generate: impl Fn(&mut Draw<'_, '_>, &Shape<S>) -> Vec<S::Step>,
    ) -> Result<Option<Failure>, Lost> {
        self.check(generate(&mut Draw::new(&mut Unstructured::new(bytes)), &self.shape(1)))
    }

    pub(super) fn shape(&self, stretch: u64) -> Shape<S> {
        Shape { capabilities: self.capabilities, terms: self.terms.clone(), stretch }
    }

    /// The first step that the subject cannot be sent.
    pub(super) fn first_beyond_it(&self, steps: &[S::Step]) -> Option<usize> {
        steps.iter().position(|step| !self.capabilities.covers(S::needs(step)))
    }

    /// Runs a case, and finds out which requirements its failure violates.
    pub(super) fn examine(&mut self, steps: &[S::Step]) -> Result<Outcome<S>, Lost> {
        let mut outcome = self.run(steps)?;
        if let Some(finding) = outcome.finding.take() {
            let violated = self.blame(&steps[..=finding.step], &finding, &outcome)?;
            outcome.finding = Some(Finding { violated, ..finding });
        }
        Ok(outcome)
    }

    /// Like [`Session::examine`], with full patience and with notes for a timeline.
    pub(super) fn narrate(&mut self, steps: &[S::Step]) -> Result<Outcome<S>, Lost> {
        let was_hurried = std::mem::replace(&mut self.hurried, false);
        self.narrating = true;
        let outcome = self.examine(steps);
        self.hurried = was_hurried;
        self.narrating = false;
        outcome
    }

    fn blame(
        &mut self,
        observed: &[S::Step],
        finding: &Finding<S>,
        outcome: &Outcome<S>,
    ) -> Result<Requirements<S>, Lost> {
        if finding.violated.has(S::NO_CRASH) {
            return Ok(finding.violated);
        }
        let blamed = S::blame(observed, finding, outcome, &mut |steps| self.still_fails(steps))?;
        if blamed == finding.violated {
            return Ok(blamed);
        }
        // A failure that comes and goes by itself would blame whichever steps were left out.
        let is_steady = self.run(observed)?.finding.is_some();
        Ok(if is_steady { blamed } else { finding.violated })
    }

    /// `None` if the observing step was skipped, so that the run shows nothing either way.
    fn still_fails(&mut self, steps: &[S::Step]) -> Result<Option<bool>, Lost> {
        let outcome = self.run(steps)?;
        if outcome.finding.is_some() {
            return Ok(Some(true));
        }
        let has_observed = outcome.steps.last().is_some_and(|last| !last.skipped);
        Ok(has_observed.then_some(false))
    }

    fn run(&mut self, steps: &[S::Step]) -> Result<Outcome<S>, Lost> {
        let opened = self.begin_case()?;
        let mut trial = Trial::new(self, steps.len());
        let ending = match opened {
            Ok(()) => S::run(steps, &mut trial),
            Err(lost) => Err(trial.stop_for(0, lost)),
        };
        match ending {
            Err(Stop::Halt(lost)) => return Err(lost),
            Err(Stop::Violation(finding)) => trial.outcome.finding = Some(*finding),
            Err(Stop::Refused) | Ok(()) => {}
        }
        Ok(trial.finish())
    }

    /// The outer error is a failure to start. The inner one belongs to the case.
    fn begin_case(&mut self) -> Result<Result<(), Lost>, Lost> {
        let is_shared = !S::OPENS_EACH_CASE && self.has_opened;
        let mut link = match self.link.take() {
            Some(link) if is_shared => {
                self.link = Some(link);
                return Ok(Ok(()));
            }
            Some(link) => link,
            None => self.source.start(self.setting.timeout, &self.heartbeat)?,
        };
        self.open.fresh = !is_shared;
        self.has_opened = true;
        Ok(link.open(&self.open).map(|()| self.link = Some(link)))
    }

    pub(super) fn attach(&self) -> Result<Box<dyn Link<S>>, Lost> {
        let mut link = self.source.start(self.setting.timeout, &self.heartbeat)?;
        link.open(&Open { fresh: false, ..self.open.clone() }).map(|()| link)
    }

    pub(super) fn receive(&mut self, request: &S::Request) -> Result<Answer<S>, Lost> {
        let timeout = self.setting.timeout.map(|timeout| self.patience(timeout, HURRIED_REPLY));
        let started = self.hurried.then(Instant::now);
        let answer = self.on_link(|link| link.receive(request, timeout))?;
        if let Some(started) = started {
            self.slowest = self.slowest.max(started.elapsed());
        }
        Ok(answer)
    }

    /// A link that fails is ended, and the next case starts another.
    pub(super) fn on_link<T>(
        &mut self,
        action: impl FnOnce(&mut dyn Link<S>) -> Result<T, Lost>,
    ) -> Result<T, Lost> {
        let link = self.link.as_mut().ok_or_else(|| Lost::Died("it was lost earlier".into()))?;
        let result = action(link.as_mut());
        if result.is_err() {
            link.kill();
            self.link = None;
        }
        result
    }

    pub(super) fn patience(&self, full: Duration, least: Duration) -> Duration {
        if self.hurried { full.min(least.max(self.slowest * 10)) } else { full }
    }
}

impl<S: Suite> Drop for Session<S> {
    fn drop(&mut self) {
        self.link = None;
        if let Some(clean_up) = self.setting.clean_up {
            clean_up(&self.open.space);
        }
    }
}
