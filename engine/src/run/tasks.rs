//! The cases of a run, numbered: the written ones, and then the generated ones.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use arbitrary::Unstructured;

use super::{Budget, Options, Shape, Steps, Suite};
use crate::case::{Case, Written};
use crate::draw::{CASE_BYTES, Draw, seeded};
use crate::report::{Extent, Shard};

/// Where the probes' bytes come from, far past any random case's.
const PROBES_FROM: u64 = 1 << 29;
/// How many cases are drawn to learn their mean length.
const SAMPLE: u64 = 128;

pub(super) struct Task<S: Suite> {
    pub before: Vec<Steps<S>>,
    pub steps: Steps<S>,
    /// Whether to run its [`Suite::variants`] too.
    pub is_scenario: bool,
}

pub(super) struct Tasks<S: Suite> {
    /// The user's regressions, and then the suite's own scenarios and vectors.
    written: Vec<Case<S>>,
    seed: u64,
    budget: Budget,
    cases_by_default: u64,
    /// A shard takes every n-th.
    shard: Shard,
    started: Instant,
    taken: AtomicU64,
    written_done: AtomicU64,
    generated_done: AtomicU64,
    steps_run: AtomicU64,
    mean_length: OnceLock<f64>,
    stalled: AtomicBool,
}

impl<S: Suite> Tasks<S> {
    /// A time limit counts from here.
    pub fn new(options: &Options) -> Self {
        let written = options.regressions.iter().chain(&options.scenarios);
        Self {
            written: written.filter_map(Written::of::<S>).cloned().collect(),
            seed: options.seed,
            cases_by_default: options.cases_by_default::<S>(),
            budget: options.budget_for::<S>(),
            shard: options.shard.unwrap_or_default(),
            started: Instant::now(),
            taken: AtomicU64::new(0),
            written_done: AtomicU64::new(0),
            generated_done: AtomicU64::new(0),
            steps_run: AtomicU64::new(0),
            mean_length: OnceLock::new(),
            stalled: AtomicBool::new(false),
        }
    }

    /// The next number, while the budget lasts.
    pub fn take(&self) -> Option<u64> {
        let number = self.taken.fetch_add(1, Relaxed) * self.shard.count + self.shard.index - 1;
        let is_within_budget = match self.budget {
            Budget::Cases(cases) => {
                number < Self::runs_for(cases).saturating_add(self.written.len() as u64)
            }
            Budget::Time(time) => self.started.elapsed() < time,
        };
        is_within_budget.then_some(number)
    }

    pub fn get(&self, number: u64, shape: &Shape<S>) -> Task<S> {
        if let Some(case) = self.written.get(number as usize) {
            let is_scenario = case.violated.is_none();
            return Task { before: case.before.clone(), steps: case.steps.clone(), is_scenario };
        }
        let cases = self.indexes(number).map(|index| self.generated(index, shape));
        Task { before: Vec::new(), steps: S::side_by_side(cases.collect()), is_scenario: false }
    }

    /// The random cases count from 0 among themselves, so that probes leave no hole in a sweep.
    fn generated(&self, index: u64, shape: &Shape<S>) -> Steps<S> {
        let period = S::CASES_BETWEEN_PROBES + 1;
        let place = index / period;
        let is_a_probe = place < S::PROBES && index.is_multiple_of(period);
        let ordinal =
            if is_a_probe { PROBES_FROM + place } else { index - S::PROBES.min(place + 1) };
        let bytes = seeded(self.seed, ordinal, CASE_BYTES * shape.stretch as usize);
        let mut bytes = Unstructured::new(&bytes);
        let draw = &mut Draw::new(&mut bytes);
        let probe = is_a_probe.then(|| S::probe(place as usize, draw, shape)).flatten();
        probe.unwrap_or_else(|| S::generate(draw, shape))
    }

    /// Counts a case's steps, by which the time that is left is judged.
    pub fn count_as_run(&self, steps: usize) {
        self.steps_run.fetch_add(steps as u64, Relaxed);
    }

    pub fn count_as_done(&self, number: u64) {
        match number < self.written.len() as u64 {
            true => self.written_done.fetch_add(1, Relaxed),
            false => self.generated_done.fetch_add(self.indexes(number).count() as u64, Relaxed),
        };
    }

    fn runs_for(cases: u64) -> u64 {
        cases.div_ceil(S::CASES_AT_ONCE)
    }

    /// Those of the generated cases that make a task.
    fn indexes(&self, number: u64) -> std::ops::Range<u64> {
        let first = (number - self.written.len() as u64) * S::CASES_AT_ONCE;
        let end = if let Budget::Cases(cases) = self.budget { cases } else { u64::MAX };
        first..end.min(first + S::CASES_AT_ONCE)
    }

    pub fn count_as_stalled(&self) {
        self.stalled.store(true, Relaxed);
    }

    /// When this share of a time limit is spent.
    pub fn share_of_the_time(&self, share: f64) -> Option<Instant> {
        let Budget::Time(time) = self.budget else { return None };
        let part = std::time::Duration::try_from_secs_f64(time.as_secs_f64() * share).ok()?;
        self.started.checked_add(part)
    }

    /// From 0 to 1. It goes by steps, since the first cases of a run are not of the usual length.
    pub fn progress(&self, shape: &Shape<S>) -> f64 {
        let cases = match self.budget {
            Budget::Cases(cases) => cases,
            Budget::Time(time) => return self.started.elapsed().div_duration_f64(time).min(1.0),
        };
        let mean_length = self.mean_length.get_or_init(|| {
            let indexes = (0..SAMPLE).map(|part| (cases / SAMPLE).max(1) * part + part % 7);
            indexes.map(|index| self.generated(index, shape).len()).sum::<usize>() as f64
                / SAMPLE as f64
        });
        let own = cases.saturating_add(self.written.len() as u64) / self.shard.count;
        let done = self.written_done.load(Relaxed) + self.generated_done.load(Relaxed);
        let run = self.steps_run.load(Relaxed) as f64;
        run / (run + own.saturating_sub(done) as f64 * mean_length).max(1.0)
    }

    pub fn extent(&self) -> Extent {
        let is_own = |number: &u64| number % self.shard.count == self.shard.index - 1;
        let own = (0..self.written.len() as u64).filter(is_own).count() as u64;
        let written = self.written_done.load(Relaxed);
        Extent {
            written,
            unfinished: own - written,
            generated: self.generated_done.load(Relaxed),
            by_default: self.cases_by_default,
            timed: matches!(self.budget, Budget::Time(_)),
            stalled: self.stalled.load(Relaxed),
        }
    }
}
