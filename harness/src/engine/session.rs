//! A worker's subject, kept from case to case and restarted when it is lost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{Checked, Outcome, Stop, Trial};
use crate::capability::Capabilities;
use crate::subject::{Answer, Heartbeat, Hello, Link, Lost, Open, Source};

/// How long a subscriber may wait for an event, as the protocol states it.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(5);
/// A hurried wait is ten times the slowest that the subject has needed, and at least this.
const HURRIED_REPLY: Duration = Duration::from_millis(200);
const HURRIED_DELIVERY: Duration = Duration::from_millis(10);

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How a subject is run.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub timeout: Option<Duration>,
    /// Removes what the subject stored under a space, once the session is over.
    pub clean_up: Option<fn(&str)>,
}

impl Default for Setting {
    fn default() -> Self {
        Self { timeout: Some(DEFAULT_TIMEOUT), clean_up: None }
    }
}

pub(crate) struct Session<S: Checked> {
    source: Source<S>,
    pub(super) link: Option<Box<dyn Link<S>>>,
    pub hello: Hello,
    pub capabilities: Capabilities,
    heartbeat: Arc<Heartbeat>,
    open: Open,
    pub(super) timeout: Option<Duration>,
    clean_up: Option<fn(&str)>,
    pub(super) slowest: Duration,
    /// Once a hang or a lost event is proven, waiting in full for each further one teaches nothing.
    pub(super) hurried: bool,
    pub(super) narrating: bool,
    /// Removed after the link has ended.
    _scratch: TempDir,
}

impl<S: Checked> Session<S> {
    pub fn start(
        source: Source<S>,
        Setting { timeout, clean_up }: Setting,
        heartbeat: Arc<Heartbeat>,
    ) -> Result<Self, Lost> {
        let scratch = tempfile::Builder::new().prefix("tenter-").tempdir();
        let scratch = scratch
            .map_err(|error| Lost::Broken(format!("there is no scratch folder: {error}")))?;
        let open = Open {
            space: format!("tenter_{:012x}", fastrand::u64(..1 << 48)),
            dir: scratch.path().to_owned(),
            fresh: true,
        };
        let link = source.start(timeout, &heartbeat)?;
        let hello = link.hello().clone();
        let capabilities = Capabilities::named(&hello.capabilities);
        let (link, slowest) = (Some(link), Duration::ZERO);
        Ok(Self {
            source,
            link,
            hello,
            capabilities,
            heartbeat,
            open,
            timeout,
            clean_up,
            slowest,
            hurried: false,
            narrating: false,
            _scratch: scratch,
        })
    }

    /// Runs a case, and finds out which requirements its failure violates.
    pub fn examine(&mut self, steps: &[S::Step]) -> Result<Outcome, Lost> {
        let mut outcome = self.run(steps)?;
        let Some(mut finding) = outcome.finding.take() else { return Ok(outcome) };
        if !finding.violated.has(S::NO_CRASH) {
            let observed = &steps[..=finding.step];
            let blamed = S::blame(observed, &finding, &outcome, &mut |steps| {
                let rerun = self.run(steps)?;
                Ok((rerun.finding.is_some()
                    || rerun.steps.last().is_some_and(|last| !last.skipped))
                .then_some(rerun.finding.is_some()))
            })?;
            // A failure that comes and goes by itself would blame whichever steps were left out.
            if blamed != finding.violated && self.run(observed)?.finding.is_some() {
                finding.violated = blamed;
            }
        }
        Ok(Outcome { finding: Some(finding), ..outcome })
    }

    /// Like [`Session::examine`], with full patience and with notes for a timeline.
    pub fn narrate(&mut self, steps: &[S::Step]) -> Result<Outcome, Lost> {
        let hurried = std::mem::replace(&mut self.hurried, false);
        self.narrating = true;
        let outcome = self.examine(steps);
        (self.hurried, self.narrating) = (hurried, false);
        outcome
    }

    fn run(&mut self, steps: &[S::Step]) -> Result<Outcome, Lost> {
        let mut link = self
            .link
            .take()
            .map_or_else(|| self.source.start(self.timeout, &self.heartbeat), Ok)?;
        let opened = link.open(&self.open);
        self.link = opened.is_ok().then_some(link);
        let mut trial = Trial::new(self, steps.len());
        let stop =
            opened.map_err(|lost| trial.stop_for(0, lost)).and_then(|()| S::run(steps, &mut trial));
        match stop {
            Err(Stop::Halt(lost)) => return Err(lost),
            Err(Stop::Violation(finding)) => trial.outcome.finding = Some(*finding),
            Err(Stop::Refused) | Ok(()) => {}
        }
        Ok(trial.finish())
    }

    pub(super) fn attach(&self) -> Result<Box<dyn Link<S>>, Lost> {
        let mut link = self.source.start(self.timeout, &self.heartbeat)?;
        link.open(&Open { fresh: false, ..self.open.clone() }).map(|()| link)
    }

    pub(super) fn receive(&mut self, request: &S::Request) -> Result<Answer<S>, Lost> {
        let timeout = self.timeout.map(|timeout| self.patience(timeout, HURRIED_REPLY));
        let link = self.link.as_mut().ok_or_else(|| Lost::Died("it was lost earlier".into()))?;
        let started = self.hurried.then(Instant::now);
        let received = link.receive(request, timeout);
        if received.is_err() {
            link.kill();
            self.link = None;
        } else if let Some(started) = started {
            self.slowest = self.slowest.max(started.elapsed());
        }
        received
    }

    pub(super) fn delivery_patience(&self) -> Duration {
        self.patience(
            self.timeout.map_or(DELIVERY_PATIENCE, |timeout| timeout.min(DELIVERY_PATIENCE)),
            HURRIED_DELIVERY,
        )
    }

    fn patience(&self, full: Duration, least: Duration) -> Duration {
        if self.hurried { full.min(least.max(self.slowest * 10)) } else { full }
    }
}

impl<S: Checked> Drop for Session<S> {
    fn drop(&mut self) {
        self.link = None;
        self.clean_up.inspect(|clean_up| clean_up(&self.open.space));
    }
}
