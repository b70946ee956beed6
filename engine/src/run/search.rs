//! Looks for violations on several workers, and then has each explained.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::evidence::Tally;
use super::explain::{Diagnosis, Occurrences};
use super::history::{Earlier, History};
use super::journal::Journal;
use super::retry::retry;
use super::tasks::{Kind, Task, Tasks};
use super::waivers::Waivers;
use super::workers::{self, WorkerError, WorkerStatus};
use super::{
    Depth, Options, Outcome, Progress, Requirements, Session, Shape, Steps, Suite, causes,
};
use crate::cause::Cause;
use crate::interrupt::is_interrupted;
use crate::lock;
use crate::report::Failure;
use crate::requirement::Requirement;
use crate::subject::{Hello, Lost, Source};

/// Hangs and restarts are slow. Past this, the verdict is long settled and the run ends.
const TIME_FOR_FAILING_CASES: Duration = Duration::from_secs(40);
/// Once failing cases have taken this long, a violation that is known is not proven again.
const TIME_FOR_EXPERIMENTS: Duration = Duration::from_secs(8);
/// Past a time limit, a shrunk case may take this long to be shown in a new process.
const TIME_TO_CONFIRM: Duration = Duration::from_secs(2);
/// How often in a row a case is stripped of known causes and run again.
const MAX_STRIPS: usize = 8;

#[derive(Default)]
pub(super) struct Searched<S: Suite> {
    pub hello: Hello,
    pub tally: Tally<S>,
    pub failures: Vec<Failure>,
    pub errors: Vec<String>,
    pub notes: Vec<String>,
    /// Why the run should not have been asked for.
    pub misuse: Option<String>,
    pub left_behind: BTreeMap<String, u64>,
    /// Requirements that were violated, and not judged.
    pub passed_over: Requirements<S>,
}

pub(super) struct Search<S: Suite> {
    source: Source<S>,
    options: Options,
    tasks: Arc<Tasks<S>>,
    /// Violations of other requirements are not judged.
    judged: Requirements<S>,
    waivers: Arc<Waivers<S>>,
    next_diagnosis: AtomicU64,
    stopped: AtomicBool,
    /// What the first worker found out, for which the others wait.
    surveyed: OnceLock<Result<Shape<S>, Lost>>,
    /// Whether a worker has begun the stage in hand.
    has_a_worker: AtomicBool,
    state: Mutex<State<S>>,
    journal: Arc<Mutex<Journal>>,
}

struct State<S: Suite> {
    /// Those of the workers that have finished exploring.
    memories: Vec<S::Memory>,
    result: Searched<S>,
    found: BTreeMap<S::Requirement, Occurrences<S>>,
    time_failing: Duration,
    proven_late: Requirements<S>,
    explained: BTreeMap<S::Requirement, Failure>,
}

/// One subject, and what it has been sent.
struct Worker<'a, S: Suite> {
    session: &'a mut Session<S>,
    task: u64,
    /// The task's own case.
    steps: Arc<Steps<S>>,
    history: History<S>,
}

impl<S: Suite> Search<S> {
    pub fn run(
        source: Source<S>,
        options: Options,
        tasks: Arc<Tasks<S>>,
        judged: Requirements<S>,
        waivers: Arc<Waivers<S>>,
    ) -> Searched<S> {
        let state = State {
            memories: Vec::new(),
            result: Searched::default(),
            found: BTreeMap::new(),
            time_failing: Duration::ZERO,
            proven_late: Default::default(),
            explained: BTreeMap::new(),
        };
        let search = Arc::new(Self {
            source,
            options,
            tasks,
            judged,
            waivers,
            next_diagnosis: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
            surveyed: OnceLock::new(),
            has_a_worker: AtomicBool::new(false),
            state: Mutex::new(state),
            journal: Arc::default(),
        });
        match search.on_workers(search.options.jobs, Self::explore) {
            Ok(()) => {}
            Err(WorkerError::Stuck(task)) => search.record_stuck(task),
            Err(WorkerError::Panicked) => search.halt(Lost::Broken(WorkerError::PANICKED.into())),
        }
        search.stopped.store(true, Ordering::Relaxed);
        let jobs = search.options.jobs.min(lock(&search.state).found.len());
        // A worker that is lost now only leaves its failure unshrunk.
        search.on_workers(if is_interrupted() { 0 } else { jobs }, Self::explain_all).ok();
        search.finish()
    }

    fn on_workers(
        self: &Arc<Self>,
        jobs: usize,
        work: fn(&Self, &mut Session<S>, &WorkerStatus) -> Result<(), Lost>,
    ) -> Result<(), WorkerError> {
        let search = Arc::clone(self);
        self.has_a_worker.store(false, Ordering::Relaxed);
        workers::run(
            jobs,
            self.options.setting.timeout,
            &|| self.report_progress(),
            move |worker_status| {
                let heartbeat = Arc::clone(&worker_status.heartbeat);
                let session =
                    Session::start(search.source.clone(), search.options.setting, heartbeat);
                let work = |mut session: Session<S>| {
                    (session.journal, session.fails_fast) =
                        (Arc::clone(&search.journal), search.options.fail_fast);
                    let is_second = search.has_a_worker.swap(true, Ordering::Relaxed);
                    if is_second && (S::SESSIONS.runs_alone)(&session.shape(1)) {
                        return Ok(());
                    }
                    work(&search, &mut session, worker_status)
                };
                if let Err(lost) = session.and_then(work) {
                    search.halt(lost);
                }
            },
        )
    }

    fn explore(&self, session: &mut Session<S>, worker_status: &WorkerStatus) -> Result<(), Lost> {
        lock(&self.state).result.hello = session.hello.clone();
        let shape = self.surveyed.get_or_init(|| self.survey(session)).clone()?;
        (session.terms, session.deadline) =
            (shape.terms.clone(), self.tasks.share_of_the_time(1.0));
        let mut worker =
            Worker { session, task: 0, steps: Arc::default(), history: History::default() };
        while let Some(number) = self.tasks.take().filter(|_| !self.is_stopped()) {
            worker_status.task.store(number, Ordering::Relaxed);
            worker.task = number;
            self.perform(&mut worker, self.tasks.get(number, &shape))?;
            self.tasks.count_as_done(number);
        }
        lock(&self.state).memories.push(std::mem::take(&mut worker.session.memory));
        Ok(())
    }

    fn survey(&self, session: &mut Session<S>) -> Result<Shape<S>, Lost> {
        session.deadline = self.tasks.share_of_the_time(0.5);
        if self.options.depth == Depth::Outline {
            let outline = S::SCHEDULE.survey.map(|survey| (survey.outline)(&session.shape(1)));
            lock(&self.state).result.tally.coverage = outline;
        } else if let Some((plan, outcome)) = session.survey()? {
            let tally = &mut lock(&self.state).result.tally;
            tally.coverage = Some(plan.coverage);
            tally.add(&outcome);
            self.tasks.plan(if self.options.depth == Depth::Cases {
                plan.cases
            } else {
                Vec::new()
            });
        }
        Ok(session.shape(self.options.stretch))
    }

    fn is_a_crash_news(&self) -> bool {
        self.judged.has(S::NO_CRASH) && self.waivers.causes(S::NO_CRASH).is_empty()
    }

    fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed) || is_interrupted()
    }

    fn perform(&self, worker: &mut Worker<'_, S>, task: Task<S>) -> Result<(), Lost> {
        if task.kind != Kind::Case && worker.session.first_beyond_it(&task.steps).is_some() {
            if task.kind == Kind::Scenario {
                lock(&self.state).result.tally.skip();
            }
            return Ok(());
        }
        let steps = Arc::new(task.steps);
        worker.steps = Arc::clone(&steps);
        if !task.before.is_empty() {
            worker.history = History::of(&task.before);
            worker.session.prelude = Some(task.before);
        }
        let is_final = |outcome: &Outcome<S>| outcome.finding.is_some() || self.is_stopped();
        let outcome = retry(task.runs, is_final, || self.pursue(worker, &steps, MAX_STRIPS))?;
        worker.session.prelude = None;
        let more = match &outcome.finding {
            Some(finding) => (S::SCHEDULE.follow_ups)(&steps, finding),
            None if task.kind == Kind::Variants => S::SCHEDULE.variants_of(&steps, &outcome),
            None => Vec::new(),
        };
        for steps in more.into_iter().take_while(|_| !self.is_stopped()) {
            self.pursue(worker, &Arc::new(steps), MAX_STRIPS)?;
        }
        Ok(())
    }

    /// Runs a case. If its failure may be a known one, runs it again without that one's causes.
    fn pursue(
        &self,
        worker: &mut Worker<'_, S>,
        steps: &Arc<Steps<S>>,
        strips_left: usize,
    ) -> Result<Outcome<S>, Lost> {
        let started = Instant::now();
        worker.session.wanted = self.wanted();
        worker.session.time_excused = Duration::ZERO;
        let outcome = self.try_case(worker.session, steps)?;
        let (mut new, mut stripped) = (Vec::new(), Vec::new());
        for requirement in outcome.violated().intersection(self.judged).iter() {
            match self.waivers.causes(requirement) {
                known if known.contains(&Cause::Anything) => {}
                known if strips_left > 0 && causes::any_in::<S>(known, steps) => {
                    stripped.push(causes::without::<S>(known, steps));
                }
                _ => new.push(requirement),
            }
        }
        if !new.is_empty() {
            let mut state = lock(&self.state);
            for requirement in new {
                if !state.found.contains_key(&requirement) {
                    lock(&self.journal).news.push(outcome.headline(requirement, steps));
                }
                let occurrences = state.found.entry(requirement).or_default();
                occurrences.add((requirement, worker.task), steps, &outcome, &worker.history);
            }
            // One long experiment on a slow subject must not end the search for other violations.
            let longest = if outcome.is_late() { Duration::MAX } else { TIME_FOR_EXPERIMENTS };
            let spent = started.elapsed().saturating_sub(worker.session.time_excused);
            state.time_failing += spent.min(longest);
            self.stop_if_settled(&mut state);
        }
        worker.history.remember(match Arc::ptr_eq(steps, &worker.steps) {
            true => Earlier::Task(worker.task),
            false => Earlier::Case(Arc::clone(steps)),
        });
        self.tasks.count_as_run(steps.len());
        stripped.dedup();
        for rest in stripped.into_iter().filter(|rest| !rest.is_empty()) {
            self.pursue(worker, &Arc::new(rest), strips_left - 1)?;
        }
        Ok(outcome)
    }

    fn wanted(&self) -> Requirements<S> {
        let state = lock(&self.state);
        let is_slow = state.time_failing >= TIME_FOR_EXPERIMENTS;
        self.judged.difference(state.found.keys().copied().filter(|_| is_slow).collect())
    }

    fn try_case(&self, session: &mut Session<S>, steps: &[S::Step]) -> Result<Outcome<S>, Lost> {
        let mut outcome = session.examine(steps)?;
        // Only a wait in full may convict under a new requirement.
        let is_new = || !lock(&self.state).proven_late.covers(outcome.violated());
        if outcome.is_late() && session.hurried && is_new() {
            outcome = session.narrate(steps)?;
        }
        let state = &mut *lock(&self.state);
        state.result.tally.add(&outcome);
        let passed_over = outcome.violated().difference(self.judged);
        state.result.passed_over = state.result.passed_over.union(passed_over);
        if outcome.is_late() {
            state.proven_late = state.proven_late.union(outcome.violated());
        }
        session.hurried = !state.proven_late.is_empty();
        Ok(outcome)
    }

    fn stop_if_settled(&self, state: &mut State<S>) {
        let is_half_over =
            self.tasks.share_of_the_time(0.5).is_some_and(|half| Instant::now() > half);
        let reason = if self.options.fail_fast {
            "it stopped at its first violation"
        } else if state.time_failing > TIME_FOR_FAILING_CASES {
            "its failing cases took too long to run them all"
        } else if is_half_over {
            "the rest of its time went to shrinking"
        } else {
            return;
        };
        state.result.notes = vec![format!("The {} suite ended early: {reason}.", S::NAME)];
        self.stopped.store(true, Ordering::Relaxed);
    }

    fn halt(&self, lost: Lost) {
        self.stopped.store(true, Ordering::Relaxed);
        if matches!(lost, Lost::Overdue) {
            self.tasks.count_as_stalled();
        }
        let result = &mut lock(&self.state).result;
        if let Lost::Misused(cause) = &lost {
            result.misuse = Some(cause.clone());
        }
        let errors = &mut result.errors;
        // The other workers meet the same trouble.
        if !lost.is_called_off() && !is_interrupted() && errors.is_empty() {
            errors.push(lost.to_string());
        }
    }

    fn record_stuck(&self, task: u64) {
        let Some(Ok(shape)) = self.surveyed.get().filter(|_| self.is_a_crash_news()) else {
            return self.halt(Lost::Broken("a call into the subject did not return".into()));
        };
        let steps = self.tasks.get(task, shape).steps;
        let failure = Outcome::<S>::stuck(&steps).failure(S::NO_CRASH, &steps, false);
        let mut state = lock(&self.state);
        state.found.remove(&S::NO_CRASH);
        state.explained.insert(S::NO_CRASH, failure);
        let note = "The run ended early: a call that hangs inside this process cannot be ended.";
        state.result.notes = vec![note.into()];
    }

    fn explain_all(&self, session: &mut Session<S>, _post: &WorkerStatus) -> Result<(), Lost> {
        // A violation that comes in the last moment still gets a little time.
        let limit = self.tasks.share_of_the_time(1.1);
        session.deadline = limit.map(|limit| limit + TIME_TO_CONFIRM);
        session.memory = lock(&self.state).memories.pop().unwrap_or_default();
        let Some(Ok(shape)) = self.surveyed.get() else { return Ok(()) };
        session.terms = shape.terms.clone();
        let of_task = &|number| self.tasks.get(number, shape).steps;
        loop {
            let state = lock(&self.state);
            let next = state
                .found
                .iter()
                .nth(self.next_diagnosis.fetch_add(1, Ordering::Relaxed) as usize);
            let Some((&requirement, occurrences)) = next else { return Ok(()) };
            let occurrences = &occurrences.clone();
            session.hurried = !state.proven_late.is_empty();
            drop(state);
            let known = self.waivers.causes(requirement);
            if let Some(failure) =
                (Diagnosis { session, requirement, occurrences, of_task, known, limit }).run()?
            {
                lock(&self.state).explained.insert(requirement, failure);
            }
        }
    }

    fn report_progress(&self) {
        let Some(progress) = &self.options.progress else { return };
        let done = match self.surveyed.get() {
            _ if self.is_stopped() => 1.0,
            Some(Ok(shape)) => self.tasks.progress(shape),
            _ => 0.0,
        };
        let (status, news) = {
            let journal = &mut lock(&self.journal);
            (journal.status.clone(), std::mem::take(&mut journal.news))
        };
        let attacked = lock(&self.state).result.tally.coverage.as_ref().map(|coverage| {
            coverage
                .operations
                .iter()
                .filter(|row| row.witnesses.values().any(|count| *count > 0))
                .count()
        });
        let status = status.map(|status| format!("{status}, {} attacked", attacked.unwrap_or(0)));
        progress(Progress { done, status, news });
    }

    fn finish(&self) -> Searched<S> {
        let state = &mut *lock(&self.state);
        let is_over = self.tasks.share_of_the_time(1.1).is_some_and(|end| Instant::now() > end);
        let cut_short = is_interrupted() || is_over || !state.result.errors.is_empty();
        state.result.left_behind = std::mem::take(&mut lock(&self.journal).left_behind);
        for (&requirement, occurrences) in &state.found {
            state
                .explained
                .entry(requirement)
                .or_insert_with(|| Failure { cut_short, ..occurrences.as_first_seen(requirement) });
        }
        let new = state.explained.iter().map(|(&requirement, failure)| Failure {
            unlisted: !self.waivers.causes(requirement).is_empty(),
            ..failure.clone()
        });
        let is_judged =
            |failure: &&Failure| self.judged.iter().any(|one| one.id() == failure.requirement);
        let known = self.waivers.failures.iter().filter(is_judged).cloned();
        Searched { failures: new.chain(known).collect(), ..std::mem::take(&mut state.result) }
    }
}
