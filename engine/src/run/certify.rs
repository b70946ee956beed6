//! A whole run of one suite on one subject, from its options to its report.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::replay::replay;
use super::search::{Given, Search};
use super::{Requirements, Setting, Suite};
use crate::case::Written;
use crate::files::InputError;
use crate::interrupt::is_interrupted;
use crate::report::{Ending, KnownFailure, Report, Shard, SuiteRun};
use crate::requirement::{Capability, Requirement};
use crate::set::Set;
use crate::subject::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Cases(u64),
    Time(Duration),
}

#[derive(Clone)]
pub struct Options {
    pub seed: u64,
    /// The suite's default if absent.
    pub budget: Option<Budget>,
    pub jobs: usize,
    pub setting: Setting,
    /// The suite's first if absent.
    pub profile: Option<String>,
    /// If not empty, no other requirement is judged.
    pub only: Vec<String>,
    pub fail_fast: bool,
    pub shard: Option<Shard>,
    pub stretch: u64,
    /// Saved cases to run first. Here and below, those of other suites are passed over.
    pub regressions: Vec<Written>,
    /// The scenarios and vectors that ship with the suite.
    pub scenarios: Vec<Written>,
    /// Saved cases that are known to fail, each with a reason.
    pub known_failures: Vec<(Written, String)>,
    /// What follows the file in the command that replays a failure.
    pub replay_arguments: Option<Vec<String>>,
    /// Told the share of the budget that is spent.
    pub progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: fastrand::u32(..).into(),
            budget: None,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            setting: Setting::default(),
            profile: None,
            only: Vec::new(),
            fail_fast: false,
            shard: None,
            stretch: 1,
            regressions: Vec::new(),
            scenarios: Vec::new(),
            known_failures: Vec::new(),
            replay_arguments: None,
            progress: None,
        }
    }
}

impl Options {
    pub(super) fn budget_for<S: Suite>(&self) -> Budget {
        self.budget.unwrap_or(Budget::Cases(S::DEFAULT_CASES))
    }

    fn budget_in_words<S: Suite>(&self) -> String {
        let generated = match self.budget_for::<S>() {
            Budget::Cases(cases) => format!("{cases} generated cases"),
            Budget::Time(time) => format!("generated cases for {time:?}"),
        };
        if self.scenarios.is_empty() {
            return generated;
        }
        format!("scenarios, vectors and {generated}")
    }
}

pub(super) fn profile_named<S: Suite>(name: &str) -> Result<&'static str, InputError> {
    let is_named = |profile: &&str| [name, &format!("{name}@1")].contains(profile);
    S::PROFILES.iter().copied().find(is_named).ok_or_else(|| {
        let known = S::PROFILES.join(", ");
        InputError::new(format!("the {} suite has no profile {name:?}; it has {known}", S::NAME))
    })
}

pub(super) fn certify<S: Suite>(source: Source<S>, options: Options) -> Result<Report, InputError> {
    let started = Instant::now();
    let profile = options.profile.as_deref().map_or(Ok(S::PROFILES[0]), profile_named::<S>)?;
    let only = named::<S>(&options.only);
    let judged = if options.only.is_empty() { Set::ALL } else { only };
    let known_failures = known_failures(&source, &options);
    let masked = named::<S>(known_failures.iter().flat_map(|known| &known.masks));
    let searched = Search::run(source, options.clone(), given(&options), judged, masked);
    let capabilities = Capability::named(&searched.hello.capabilities);
    let row = |requirement| {
        let is_required = only.has(requirement) || S::requires(profile, requirement, capabilities);
        searched.tally.row(requirement, capabilities, is_required)
    };
    let report = Report {
        requirements: judged.iter().map(row).collect(),
        suites: vec![SuiteRun {
            suite: S::NAME.into(),
            subject: searched.hello,
            profile: Some(profile.into()),
            budget: options.budget_in_words::<S>(),
            replay_arguments: options.replay_arguments,
        }],
        stats: searched.tally.stats(started),
        failures: searched.failures,
        errors: searched.errors,
        notes: searched.cut_short.into_iter().collect(),
        only: options.only,
        shard: options.shard,
        known_failures,
        interrupted: is_interrupted(),
        ..Report::empty(options.seed)
    };
    Ok(report.judged())
}

/// Those of the ids that belong to suite `S`.
fn named<'a, S: Suite>(ids: impl IntoIterator<Item = &'a String>) -> Requirements<S> {
    ids.into_iter().filter_map(|id| Requirement::named(id)).collect()
}

/// The known failures, the user's regressions, and then the suite's own scenarios and vectors.
fn given<S: Suite>(options: &Options) -> Vec<Given<S>> {
    let known = options.known_failures.iter().rev().filter_map(|(written, _)| written.of::<S>());
    let known = known.map(|case| Given { steps: case.steps.clone(), is_scenario: false });
    let others = options.regressions.iter().chain(&options.scenarios).filter_map(Written::of::<S>);
    let others = others
        .map(|case| Given { steps: case.steps.clone(), is_scenario: case.violated.is_none() });
    known.chain(others).collect()
}

/// Replays each known failure. It masks its requirement only while it still fails.
fn known_failures<S: Suite>(source: &Source<S>, options: &Options) -> Vec<KnownFailure> {
    let mut entries = Vec::new();
    for (written, reason) in &options.known_failures {
        let Some(case) = written.of::<S>() else { continue };
        let replayed = replay(source.clone(), options.setting, std::slice::from_ref(written));
        // An adapter that cannot run says nothing about the entry. The search reports why.
        let Some(ending) = replayed.cases.first().map(|case| case.result) else { continue };
        let violated = replayed.failures.iter().map(|failure| failure.requirement.clone());
        let is_as_saved = |id: &String| case.violated.is_none_or(|saved| saved.id() == id);
        let masks = violated.filter(|id| ending == Ending::Failed && is_as_saved(id)).collect();
        entries.push(KnownFailure { case: written.name.clone(), reason: reason.clone(), masks });
    }
    entries
}
