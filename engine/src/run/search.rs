//! Looks for violations on several workers, then shrinks what they found.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arbitrary::Unstructured;

use super::evidence::Tally;
use super::shrink::shrink;
use super::workers::{self, Casualty, Post};
use super::{Budget, Options, Outcome, Requirements, Session, Shape, Suite};
use crate::draw::{CASE_BYTES, Draw, seeded};
use crate::interrupt::is_interrupted;
use crate::lock;
use crate::report::Failure;
use crate::subject::{Hello, Lost, Source};

/// Several starting points guard against one that shrinks into a corner.
const KEPT_PER_REQUIREMENT: usize = 6;
/// Nothing is shown in fewer requests than a write and a read.
const SHORT_ENOUGH: u64 = 2;
/// Hangs and restarts are slow. Past this, the verdict is long settled and the run ends.
const TIME_FOR_FAILING_CASES: Duration = Duration::from_secs(40);
const TIME_TO_SHRINK: Duration = Duration::from_secs(10);

/// A case that was not generated.
pub(super) struct Given<S: Suite> {
    pub steps: Vec<S::Step>,
    /// Whether to run its [`Suite::variants`] too.
    pub is_scenario: bool,
}

#[derive(Default)]
pub(super) struct Searched<S: Suite> {
    pub hello: Hello,
    pub tally: Tally<S>,
    pub failures: Vec<Failure>,
    pub errors: Vec<String>,
    pub cut_short: Option<String>,
}

pub(super) struct Search<S: Suite> {
    source: Source<S>,
    options: Options,
    given: Vec<Given<S>>,
    /// Violations of other requirements are not judged.
    judged: Requirements<S>,
    /// Violations of these are known, and never end the run early.
    masked: Requirements<S>,
    started: Instant,
    next_task: AtomicU64,
    stopped: AtomicBool,
    state: Mutex<State<S>>,
}

struct State<S: Suite> {
    /// Known once a subject has started.
    shape: Option<Shape<S>>,
    result: Searched<S>,
    found: BTreeMap<S::Requirement, Vec<Found<S>>>,
    time_failing: Duration,
    proven_late: Requirements<S>,
    shrunk: BTreeMap<S::Requirement, Failure>,
}

struct Found<S: Suite> {
    task: u64,
    steps: Vec<S::Step>,
    outcome: Outcome<S>,
}

impl<S: Suite> Search<S> {
    pub fn run(
        source: Source<S>,
        options: Options,
        given: Vec<Given<S>>,
        judged: Requirements<S>,
        masked: Requirements<S>,
    ) -> Searched<S> {
        let search = Arc::new(Self {
            source,
            options,
            given,
            judged,
            masked,
            started: Instant::now(),
            next_task: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
            state: Mutex::new(State {
                shape: None,
                result: Searched::default(),
                found: BTreeMap::new(),
                time_failing: Duration::ZERO,
                proven_late: Default::default(),
                shrunk: BTreeMap::new(),
            }),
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
        lock(&self.state).shape = Some(session.shape(self.options.stretch));
        let shape = session.shape(self.options.stretch);
        while let Some(task) = self.take_task() {
            post.task.store(task, Ordering::Relaxed);
            let (steps, is_scenario) = self.steps_of(task, &shape);
            if is_scenario && session.first_beyond_it(&steps).is_some() {
                lock(&self.state).result.tally.skip();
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
        self.options.budget_for::<S>()
    }

    /// The steps of a task, and whether they are a scenario.
    fn steps_of(&self, task: u64, shape: &Shape<S>) -> (Vec<S::Step>, bool) {
        if let Some(given) = self.given.get(task as usize) {
            return (given.steps.clone(), given.is_scenario);
        }
        let index = task - self.given.len() as u64;
        let bytes = seeded(self.options.seed, index, CASE_BYTES * shape.stretch as usize);
        (S::generate(&mut Draw::new(&mut Unstructured::new(&bytes)), shape), false)
    }

    fn try_case(
        &self,
        session: &mut Session<S>,
        task: u64,
        steps: &[S::Step],
    ) -> Result<Outcome<S>, Lost> {
        let started = Instant::now();
        let mut outcome = session.examine(steps)?;
        // Only a wait in full may convict under a new requirement.
        let is_new = || !lock(&self.state).proven_late.covers(outcome.violated());
        if outcome.is_late() && session.hurried && is_new() {
            outcome = session.narrate(steps)?;
        }
        let mut state = lock(&self.state);
        state.result.tally.add(&outcome);
        if outcome.is_late() {
            state.proven_late = state.proven_late.union(outcome.violated());
        }
        let violated = outcome.violated().intersection(self.judged);
        for requirement in violated.iter() {
            state.keep(requirement, task, steps, &outcome);
        }
        if !self.masked.covers(violated) {
            state.time_failing += started.elapsed();
            self.stop_if_settled(&mut state);
        }
        session.hurried = !state.proven_late.is_empty();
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
        state.result.cut_short = Some(format!("The {} suite ended early: {reason}.", S::NAME));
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
        let is_judged = self.judged.has(S::NO_CRASH) && !self.masked.has(S::NO_CRASH);
        let shape = lock(&self.state).shape.take();
        let Some(shape) = shape.filter(|_| is_judged) else {
            return self.halt(Lost::Broken("a call into the subject did not return".into()));
        };
        let (steps, _) = self.steps_of(task, &shape);
        let failure = Outcome::<S>::stuck(&steps).failure(S::NO_CRASH, &steps, false);
        let mut state = lock(&self.state);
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
            session.hurried = !state.proven_late.is_empty();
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

    fn finish(&self) -> Searched<S> {
        let state = &mut *lock(&self.state);
        for (&requirement, found) in &state.found {
            if let Some(first) = found.first() {
                state
                    .shrunk
                    .entry(requirement)
                    .or_insert_with(|| first.outcome.failure(requirement, &first.steps, false));
            }
        }
        Searched {
            failures: state.shrunk.values().cloned().collect(),
            ..std::mem::take(&mut state.result)
        }
    }
}

impl<S: Suite> State<S> {
    /// Keeps the earliest, so that the report does not depend on the number of workers.
    fn keep(
        &mut self,
        requirement: S::Requirement,
        task: u64,
        steps: &[S::Step],
        outcome: &Outcome<S>,
    ) {
        let kept = self.found.entry(requirement).or_default();
        let place = kept.partition_point(|found| found.task <= task);
        if place < KEPT_PER_REQUIREMENT {
            kept.insert(place, Found { task, steps: steps.to_vec(), outcome: outcome.clone() });
            kept.truncate(KEPT_PER_REQUIREMENT);
        }
    }
}

/// The shortest failure that any of the starting points shrinks to, if one fails again.
fn shortest<S: Suite>(
    session: &mut Session<S>,
    requirement: S::Requirement,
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
        let failure = outcome.failure(requirement, &steps, true);
        best = best.into_iter().chain([failure]).min_by_key(|failure| failure.steps);
    }
    Ok(best)
}
