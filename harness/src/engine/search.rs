//! Looks for violations on several workers, then shrinks what they found.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::certify::Options;
use super::workers::{self, Casualty, Post};
use super::{Budget, Checked, Outcome, Session, Shape, generated, is_interrupted, shrink};
use crate::capability::Capabilities;
use crate::lock;
use crate::report::{Failure, Tally};
use crate::requirement::{Requirement, Requirements};
use crate::subject::{Hello, Lost, Source};

/// Several starting points guard against one that shrinks into a corner.
const KEPT_PER_REQUIREMENT: usize = 6;
/// Nothing is shown in fewer requests than a write and a read.
const SHORT_ENOUGH: u64 = 2;
/// Hangs and restarts are slow. Past this, the verdict is long settled and the run ends.
const TIME_FOR_FAILING_CASES: Duration = Duration::from_secs(40);
const TIME_TO_SHRINK: Duration = Duration::from_secs(10);

/// A case that was not generated.
pub(super) struct Given<S: Checked> {
    pub steps: Vec<S::Step>,
    /// Whether to run its [`Checked::variants`] too.
    pub is_scenario: bool,
}

#[derive(Default)]
pub(super) struct Searched {
    pub hello: Hello,
    pub tally: Tally,
    pub failures: Vec<Failure>,
    pub errors: Vec<String>,
    pub cut_short: Option<String>,
}

pub(super) struct Search<S: Checked> {
    source: Source<S>,
    options: Options,
    given: Vec<Given<S>>,
    /// Violations of other requirements are not judged.
    judged: Requirements,
    /// Violations of these are known, and never end the run early.
    masked: Requirements,
    started: Instant,
    next_task: AtomicU64,
    stopped: AtomicBool,
    state: Mutex<State<S>>,
}

struct State<S: Checked> {
    result: Searched,
    found: BTreeMap<Requirement, Vec<Found<S>>>,
    time_failing: Duration,
    proven_late: Requirements,
    shrunk: BTreeMap<Requirement, Failure>,
}

struct Found<S: Checked> {
    task: u64,
    steps: Vec<S::Step>,
    outcome: Outcome,
}

impl<S: Checked> Search<S> {
    pub fn run(
        source: Source<S>,
        options: Options,
        given: Vec<Given<S>>,
        judged: Requirements,
        masked: Requirements,
    ) -> Searched {
        let (found, shrunk) = (BTreeMap::new(), BTreeMap::new());
        let state = State {
            result: Searched::default(),
            found,
            time_failing: Duration::ZERO,
            proven_late: Requirements::default(),
            shrunk,
        };
        let (next_task, stopped, state) =
            (AtomicU64::new(0), AtomicBool::new(false), Mutex::new(state));
        let search = Arc::new(Self {
            source,
            options,
            given,
            judged,
            masked,
            started: Instant::now(),
            next_task,
            stopped,
            state,
        });
        match search.on_workers(search.options.jobs, Self::explore) {
            Ok(()) => {}
            Err(Casualty::Stuck(task)) => search.record_stuck(task),
            Err(Casualty::Panicked) => search.halt(Lost::Broken(Casualty::PANICKED.into())),
        }
        search.stopped.store(true, Ordering::Relaxed);
        let jobs = search.options.jobs.min(lock(&search.state).found.len());
        search.next_task.store(0, Ordering::Relaxed);
        // A worker that is lost now only leaves its failure unshrunk.
        search.on_workers(jobs, Self::shrink_all).ok();
        search.finish()
    }

    fn on_workers(
        self: &Arc<Self>,
        jobs: usize,
        work: fn(&Self, &mut Session<S>, &Post) -> Result<(), Lost>,
    ) -> Result<(), Casualty> {
        let search = Arc::clone(self);
        workers::run(jobs, self.options.setting.timeout, &|| self.report_progress(), move |post| {
            let session = Session::start(
                search.source.clone(),
                search.options.setting,
                Arc::clone(&post.heartbeat),
            );
            if let Err(lost) = session.and_then(|mut session| work(&search, &mut session, post)) {
                search.halt(lost);
            }
        })
    }

    fn explore(&self, session: &mut Session<S>, post: &Post) -> Result<(), Lost> {
        lock(&self.state).result.hello = session.hello.clone();
        while let Some(task) = self.take_task() {
            post.task.store(task, Ordering::Relaxed);
            let (steps, is_scenario) = self.steps_of(task, session.capabilities);
            if is_scenario && !steps.iter().all(|step| session.capabilities.covers(S::needs(step)))
            {
                lock(&self.state).result.tally.skipped += 1;
                continue;
            }
            let outcome = self.try_case(session, task, &steps)?;
            let more = match &outcome.finding {
                Some(finding) => S::follow_ups(&steps, finding),
                None if is_scenario => S::variants(&steps, &outcome),
                None => Vec::new(),
            };
            for steps in more.iter().take_while(|_| !self.stopped.load(Ordering::Relaxed)) {
                self.try_case(session, task, steps)?;
            }
        }
        Ok(())
    }

    /// Tasks number the given cases and then the generated ones. A shard takes every n-th.
    fn take_task(&self) -> Option<u64> {
        let shard = self.options.shard.unwrap_or_default();
        let task = self.next_task.fetch_add(1, Ordering::Relaxed) * shard.count + shard.index - 1;
        let within_budget = match (task.checked_sub(self.given.len() as u64), self.budget()) {
            (None, _) => true,
            (Some(index), Budget::Cases(cases)) => index < cases,
            (Some(_), Budget::Time(time)) => self.started.elapsed() < time,
        };
        (within_budget && !self.stopped.load(Ordering::Relaxed) && !is_interrupted())
            .then_some(task)
    }

    fn budget(&self) -> Budget {
        self.options.budget.unwrap_or(Budget::Cases(S::DEFAULT_CASES))
    }

    fn steps_of(&self, task: u64, capabilities: Capabilities) -> (Vec<S::Step>, bool) {
        match self.given.get(task as usize) {
            Some(given) => (given.steps.clone(), given.is_scenario),
            None => {
                let shape = Shape { capabilities, stretch: self.options.stretch };
                (generated::<S>(self.options.seed, task - self.given.len() as u64, shape), false)
            }
        }
    }

    fn try_case(
        &self,
        session: &mut Session<S>,
        task: u64,
        steps: &[S::Step],
    ) -> Result<Outcome, Lost> {
        let started = Instant::now();
        let mut outcome = session.examine(steps)?;
        if let Some(finding) = outcome.finding.as_ref().filter(|finding| finding.timed) {
            let proven = lock(&self.state).proven_late;
            // Only a wait in full may convict under a new requirement.
            if session.hurried && proven.union(finding.violated) != proven {
                outcome = session.narrate(steps)?;
            }
        }
        let mut state = lock(&self.state);
        state.result.tally.add(&outcome);
        if let Some(finding) = &outcome.finding {
            state.proven_late = state.proven_late.union(if finding.timed {
                finding.violated
            } else {
                Requirements::default()
            });
            let judged: Vec<_> = finding
                .violated
                .iter()
                .filter(|requirement| self.judged.has(*requirement))
                .collect();
            judged.iter().for_each(|requirement| state.keep(*requirement, task, steps, &outcome));
            if judged.iter().any(|requirement| !self.masked.has(*requirement)) {
                state.time_failing += started.elapsed();
                self.stop_if_settled(&mut state);
            }
        }
        session.hurried = state.proven_late != Requirements::default();
        Ok(outcome)
    }

    fn stop_if_settled(&self, state: &mut State<S>) {
        let reason = if self.options.fail_fast {
            "it stopped at its first violation"
        } else if state.time_failing > TIME_FOR_FAILING_CASES {
            "its failing cases took too long to run them all"
        } else {
            return;
        };
        state.result.cut_short = Some(format!("The {} suite ended early: {reason}.", S::SUITE));
        self.stopped.store(true, Ordering::Relaxed);
    }

    fn halt(&self, lost: Lost) {
        self.stopped.store(true, Ordering::Relaxed);
        let errors = &mut lock(&self.state).result.errors;
        // The other workers meet the same trouble.
        if lost != Lost::Interrupted && errors.is_empty() {
            errors.push(lost.to_string());
        }
    }

    fn record_stuck(&self, task: u64) {
        let hello = lock(&self.state).result.hello.clone();
        if hello == Hello::default()
            || !self.judged.has(S::NO_CRASH)
            || self.masked.has(S::NO_CRASH)
        {
            return self.halt(Lost::Broken("a call into the subject did not return".into()));
        }
        let steps = self.steps_of(task, Capabilities::named(&hello.capabilities)).0;
        let mut state = lock(&self.state);
        let failure = Failure::new::<S>(S::NO_CRASH, &steps, &Outcome::stuck::<S>(&steps), false);
        state.found.remove(&S::NO_CRASH);
        state.shrunk.insert(S::NO_CRASH, failure);
        state.result.cut_short = Some(
            "The run ended early: a call that hangs inside this process cannot be ended.".into(),
        );
    }

    fn shrink_all(&self, session: &mut Session<S>, _post: &Post) -> Result<(), Lost> {
        loop {
            let state = lock(&self.state);
            let next =
                state.found.iter().nth(self.next_task.fetch_add(1, Ordering::Relaxed) as usize);
            let Some((&requirement, found)) = next else { return Ok(()) };
            let starts: Vec<_> = found.iter().map(|found| found.steps.clone()).collect();
            session.hurried = state.proven_late != Requirements::default();
            drop(state);
            if let Some(failure) = shortest(session, requirement, starts)? {
                lock(&self.state).shrunk.insert(requirement, failure);
            }
        }
    }

    fn report_progress(&self) {
        let Some(progress) = &self.options.progress else { return };
        let shards = self.options.shard.unwrap_or_default().count;
        let done = match self.budget() {
            _ if self.stopped.load(Ordering::Relaxed) => 1.0,
            Budget::Cases(cases) => {
                (self.next_task.load(Ordering::Relaxed) * shards) as f64
                    / (cases + self.given.len() as u64) as f64
            }
            Budget::Time(time) => self.started.elapsed().as_secs_f64() / time.as_secs_f64(),
        };
        progress(done.min(1.0));
    }

    fn finish(&self) -> Searched {
        let state = &mut *lock(&self.state);
        for (&requirement, found) in &state.found {
            if let Some(first) = found.first() {
                state.shrunk.entry(requirement).or_insert_with(|| {
                    Failure::new::<S>(requirement, &first.steps, &first.outcome, false)
                });
            }
        }
        Searched {
            failures: state.shrunk.values().cloned().collect(),
            ..std::mem::take(&mut state.result)
        }
    }
}

impl<S: Checked> State<S> {
    /// Keeps the earliest, so that the report does not depend on the number of workers.
    fn keep(&mut self, requirement: Requirement, task: u64, steps: &[S::Step], outcome: &Outcome) {
        let kept = self.found.entry(requirement).or_default();
        let place = kept.partition_point(|found| found.task <= task);
        if place < KEPT_PER_REQUIREMENT {
            kept.insert(place, Found { task, steps: steps.to_vec(), outcome: outcome.clone() });
            kept.truncate(KEPT_PER_REQUIREMENT);
        }
    }
}

/// The shortest failure that any of the starting points shrinks to, if one fails again.
fn shortest<S: Checked>(
    session: &mut Session<S>,
    requirement: Requirement,
    starts: Vec<Vec<S::Step>>,
) -> Result<Option<Failure>, Lost> {
    let deadline = Instant::now() + TIME_TO_SHRINK;
    let mut best: Option<Failure> = None;
    for steps in starts {
        if best.as_ref().is_some_and(|best| best.steps <= SHORT_ENOUGH || Instant::now() > deadline)
        {
            break;
        }
        let Some((steps, outcome)) = shrink(session, steps, requirement, deadline)? else {
            continue;
        };
        let failure = Failure::new::<S>(requirement, &steps, &outcome, true);
        best = best.into_iter().chain([failure]).min_by_key(|failure| failure.steps);
    }
    Ok(best)
}
