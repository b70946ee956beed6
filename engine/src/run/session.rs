//! A worker's subject, kept from case to case and restarted when it is lost.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::journal::Journal;
use super::retry::retry;
use super::{Capabilities, Finding, Outcome, Plan, Requirements, Shape, Steps, Stop, Suite, Trial};
use crate::interrupt::is_interrupted;
use crate::requirement::Capability;
use crate::set::Set;
use crate::subject::{Answer, Heartbeat, Hello, Link, Lost, Open, Source};
use crate::text::name_of;

/// A hurried wait for a reply is ten times the slowest so far, and at least this.
const HURRIED_REPLY: Duration = Duration::from_millis(200);
/// A reply may come this long after a time limit, so that an ordinary one is never cut off.
const LAST_REPLY: Duration = Duration::from_secs(2);

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

type Surveyed<S> = (Plan<S>, Outcome<S>);

/// How a subject is run.
#[derive(Clone, Copy)]
pub struct Setting {
    pub timeout: Option<Duration>,
    /// Removes what the subject stored under a space, once the session is over.
    pub clean_up: Option<fn(&str)>,
    /// In place of the suite's own.
    pub time_to_explain: Option<Duration>,
    /// Whether the data that the subject held before the run may be lost.
    pub disposable: bool,
}

impl Default for Setting {
    fn default() -> Self {
        Self {
            timeout: Some(DEFAULT_TIMEOUT),
            clean_up: None,
            time_to_explain: None,
            disposable: false,
        }
    }
}

pub struct Session<S: Suite> {
    pub(super) source: Source<S>,
    pub(super) link: Option<Box<dyn Link<S>>>,
    pub(super) hello: Hello,
    pub(super) capabilities: Capabilities<S>,
    pub(super) terms: S::Terms,
    pub(super) memory: S::Memory,
    pub(super) journal: Arc<Mutex<Journal>>,
    /// Whether the run ends at its first violation.
    pub(super) fails_fast: bool,
    heartbeat: Arc<Heartbeat>,
    open: Open,
    /// Whether any process has been sent `open`.
    has_opened: bool,
    pub(super) setting: Setting,
    pub(super) slowest: Duration,
    /// Once something is proven not to arrive, waiting in full for each further one teaches nothing.
    pub(super) hurried: bool,
    pub(super) narrating: bool,
    /// The part of this case's time that does not count as spent in a failing case.
    pub(super) time_excused: Duration,
    /// The most runs in a row that a race passed before it failed again.
    pub(super) misses_of_a_race: usize,
    /// The requirements whose violation would be news.
    pub(super) wanted: Requirements<S>,
    /// A symptom, and what it is blamed on without any experiment.
    pub(super) presumed: Option<(Requirements<S>, Requirements<S>)>,
    /// After this, no further answer is waited for.
    pub(super) deadline: Option<Instant>,
    /// If present, each run begins in a new process, with these cases.
    pub(super) prelude: Option<Vec<Steps<S>>>,
    /// Whether the subject is known to forget what `open` tells it to.
    is_known_to_forget: bool,
    /// Removed after the link has ended.
    _scratch: TempDir,
}

impl<S: Suite> Session<S> {
    pub fn start(
        source: Source<S>,
        setting: Setting,
        heartbeat: Arc<Heartbeat>,
    ) -> Result<Self, Lost> {
        let memory = S::Memory::default();
        let (scratch, open) = new_place()?;
        let link = source.start(setting.timeout, &heartbeat)?;
        let mut terms = link.terms().clone();
        S::digest_terms(&mut terms).map_err(Lost::Broken)?;
        let mut hello = link.hello().clone();
        let implied =
            S::implied_capabilities(&terms).difference(Capability::named(&hello.capabilities));
        hello.capabilities.extend(implied.iter().map(|capability| name_of(&capability)));
        let capabilities = Capability::named(&hello.capabilities);
        S::check_capabilities(capabilities, &terms).map_err(|cause| {
            Lost::Broken(format!("the subject's `hello` cannot be used: {cause}"))
        })?;
        Ok(Self {
            source,
            hello,
            capabilities,
            terms,
            link: Some(link),
            memory,
            journal: Arc::default(),
            fails_fast: false,
            heartbeat,
            open,
            has_opened: false,
            setting,
            slowest: Duration::ZERO,
            hurried: false,
            narrating: false,
            time_excused: Duration::ZERO,
            misses_of_a_race: 0,
            wanted: Set::ALL,
            presumed: None,
            deadline: None,
            prelude: None,
            is_known_to_forget: !S::SESSIONS.opens_each_case,
            _scratch: scratch,
        })
    }

    /// What the suite's survey leads to, and how it went.
    pub(super) fn survey(&mut self) -> Result<Option<Surveyed<S>>, Lost> {
        let Some(survey) = S::SCHEDULE.survey else { return Ok(None) };
        self.begin_case().flatten()?;
        let mut trial = Trial::new(self, 1);
        match (survey.run)(&mut trial) {
            Ok(plan) => Ok(Some((plan, Outcome { cases: Some(0), ..trial.finish() }))),
            Err(Stop::Halt(lost)) => Err(lost),
            Err(Stop::Violation(finding)) => Err(Lost::Broken(finding.got)),
            Err(Stop::Refused) => Err(Lost::Broken("the subject refused to be surveyed".into())),
        }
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
            // A subject that hangs would make the check wait as long again.
            if !finding.timed {
                self.make_sure_that_it_forgets()?;
            }
            let violated = self.blame(&steps[..=finding.step], &finding, &outcome)?;
            outcome.symptom = finding.violated;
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
        if let Some((_, blamed)) = self.presumed.filter(|(seen, _)| *seen == finding.violated) {
            return Ok(blamed);
        }
        let was_narrating = std::mem::take(&mut self.narrating);
        let blamed = self.blame_by_experiment(observed, finding, outcome);
        self.narrating = was_narrating;
        blamed
    }

    fn blame_by_experiment(
        &mut self,
        observed: &[S::Step],
        finding: &Finding<S>,
        outcome: &Outcome<S>,
    ) -> Result<Requirements<S>, Lost> {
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
        let runs = self.runs_of_an_experiment(steps);
        let outcome = retry(runs, |outcome| outcome.finding.is_some(), || self.run(steps))?;
        if outcome.finding.is_some() {
            return Ok(Some(true));
        }
        let has_observed = outcome.steps.last().is_some_and(|last| !last.skipped);
        Ok(has_observed.then_some(false))
    }

    /// Runs once, before the first finding is believed.
    fn make_sure_that_it_forgets(&mut self) -> Result<(), Lost> {
        if std::mem::replace(&mut self.is_known_to_forget, true) {
            return Ok(());
        }
        let mut trial = Trial::new(self, 1);
        let probed = trial.reopen().and_then(|()| (S::SESSIONS.kept_across_open)(&mut trial));
        match probed {
            Ok(Some(kept)) => Err(Lost::Broken(format!(
                "the adapter keeps data across `open` with `fresh: true`: {kept} was still there. \
                 `open` must empty its space, or one case spoils the next."
            ))),
            Err(Stop::Halt(lost)) => Err(lost),
            _ => {
                trial.finish();
                Ok(())
            }
        }
    }

    /// Does something with each run in a new process, after the cases `before`.
    pub(super) fn apart<T>(
        &mut self,
        before: &[Steps<S>],
        action: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.prelude.replace(before.to_vec());
        let result = action(self);
        self.prelude = outer;
        result
    }

    fn run(&mut self, steps: &[S::Step]) -> Result<Outcome<S>, Lost> {
        if let Some(before) = self.prelude.clone() {
            self.renew()?;
            for steps in &before {
                self.run_here(steps)?;
            }
        }
        self.run_here(steps)
    }

    /// Ends the subject, and gives the next one a space and a folder of its own.
    pub(super) fn renew(&mut self) -> Result<(), Lost> {
        if self.has_opened {
            self.leave();
            (self._scratch, self.open) = new_place()?;
            self.has_opened = false;
        }
        Ok(())
    }

    fn leave(&mut self) {
        self.link = None;
        if let Some(clean_up) = self.setting.clean_up {
            clean_up(&self.open.space);
        }
    }

    fn run_here(&mut self, steps: &[S::Step]) -> Result<Outcome<S>, Lost> {
        let opened = self.begin_case()?;
        let mut trial = Trial::new(self, steps.len());
        let ending = match opened {
            Ok(()) => S::run(steps, &mut trial),
            Err(lost) => Err(trial.stop_for(0, lost)),
        };
        match ending {
            Err(Stop::Violation(finding)) if finding.is_certain => {
                trial.outcome.finding = Some(*finding)
            }
            // A part of the subject that was cut off may look like any kind of trouble.
            Err(_) if is_interrupted() => return Err(Lost::Interrupted),
            Err(Stop::Halt(lost)) => return Err(lost),
            Err(Stop::Violation(finding)) => trial.outcome.finding = Some(*finding),
            Err(Stop::Refused) | Ok(()) => {}
        }
        Ok(trial.finish())
    }

    /// The outer error is a failure to start. The inner one belongs to the case.
    pub(super) fn begin_case(&mut self) -> Result<Result<(), Lost>, Lost> {
        let is_shared = !S::SESSIONS.opens_each_case && self.has_opened;
        let mut link = match self.link.take() {
            Some(link) if is_shared => {
                self.link = Some(link);
                return Ok(Ok(()));
            }
            Some(link) => link,
            None => self.source.start(self.setting.timeout, &self.heartbeat)?,
        };
        (self.open.fresh, self.open.more) = (!is_shared, (S::SESSIONS.opening)(&self.memory));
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
        let left =
            self.deadline.map(|end| end.saturating_duration_since(Instant::now()) + LAST_REPLY);
        let left = left.filter(|left| timeout.is_none_or(|timeout| *left < timeout));
        let answer = match self.on_link(|link| link.receive(request, left.or(timeout))) {
            Err(Lost::Hung(_)) if left.is_some() => Err(Lost::Overdue),
            received => received,
        }?;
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
        let is_out_of_time = self.is_out_of_time();
        let link = self.link.as_mut().ok_or_else(|| Lost::Died("it was lost earlier".into()))?;
        let result = if is_out_of_time { Err(Lost::OutOfTime) } else { action(link.as_mut()) };
        if let Err(lost) = &result {
            link.abandon(lost);
            self.link = None;
        }
        result
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    pub(super) fn patience(&self, full: Duration, least: Duration) -> Duration {
        if self.hurried { full.min(least.max(self.slowest * 10)) } else { full }
    }
}

impl<S: Suite> Drop for Session<S> {
    fn drop(&mut self) {
        self.leave();
    }
}

fn new_place() -> Result<(TempDir, Open), Lost> {
    let scratch = tempfile::Builder::new().prefix("tenter-").tempdir();
    let scratch =
        scratch.map_err(|error| Lost::Broken(format!("there is no scratch folder: {error}")))?;
    let open = Open {
        space: format!("tenter_{:012x}", fastrand::u64(..1 << 48)),
        dir: scratch.path().to_owned(),
        fresh: true,
        more: Default::default(),
    };
    Ok((scratch, open))
}
