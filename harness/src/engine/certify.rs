//! The one call that certifies a subject.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::replay::{Replay, replay};
use super::search::{Given, Search};
use super::{Checked, Setting, is_interrupted};
use crate::authorizer::{Authorizer, AuthorizerSuite};
use crate::capability::Capabilities;
use crate::case::{self, InputError, Written};
use crate::report::{Ending, KnownFailure, Report, Row, Shard, SuiteRun, Verdict};
use crate::requirement::{Profile, Requirement, Requirements};
use crate::runtime::{Runtime, RuntimeSuite};
use crate::store::{Store, StoreSuite};
use crate::subject::Source;
use crate::{Suite, authorizer, runtime, store};

/// A run of one suite on one subject.
///
/// ```no_run
/// tenter::Certify::command(tenter::Suite::Store, ["python", "adapter.py"]).cases(500).assert();
/// ```
#[derive(Clone)]
#[must_use = "nothing runs until `run` or `assert`"]
pub struct Certify {
    pub(crate) target: Target,
    pub(crate) options: Options,
}

#[derive(Clone)]
pub(crate) enum Target {
    Store(Source<StoreSuite>),
    Authorizer(Source<AuthorizerSuite>),
    Runtime(Source<RuntimeSuite>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Budget {
    Cases(u64),
    Time(Duration),
}

#[derive(Clone)]
pub(crate) struct Options {
    pub seed: u64,
    pub budget: Option<Budget>,
    pub jobs: usize,
    pub setting: Setting,
    pub profile: Option<String>,
    pub only: Vec<String>,
    pub generated_only: bool,
    pub fail_fast: bool,
    pub shard: Option<Shard>,
    pub stretch: u64,
    /// Files or folders of saved cases.
    pub regressions: Vec<PathBuf>,
    /// Saved cases that are known to fail, each with a reason.
    pub known_failures: Vec<(PathBuf, String)>,
    /// What follows the file in the command that replays a failure.
    pub replay_arguments: Option<Vec<String>>,
    /// Told the share of the budget that is spent.
    pub progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

/// Where [`Certify::assert`] keeps failures, under the package that the test belongs to.
pub(crate) const REGRESSIONS: &str = "tenter-regressions";

impl Certify {
    /// Certifies a store. Each worker calls `make` once, and again after a panic.
    pub fn store<T: Store + 'static>(make: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self::of(Target::Store(Source::in_process(move || store::Hosted(make()))))
    }

    /// Certifies an authorizer.
    pub fn authorizer<T: Authorizer + 'static>(
        make: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        Self::of(Target::Authorizer(Source::in_process(move || authorizer::Hosted(make()))))
    }

    /// Certifies a runtime.
    pub fn runtime<T: Runtime + 'static>(make: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self::of(Target::Runtime(Source::in_process(move || runtime::Hosted(make()))))
    }

    /// Certifies an adapter: a program and its arguments, which no shell reads.
    pub fn command(suite: Suite, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let command: Vec<String> = command.into_iter().map(Into::into).collect();
        let replay_arguments = Some([&["--".to_owned()], command.as_slice()].concat());
        let certify = Self::of(match suite {
            Suite::Store => Target::Store(Source::Command(command)),
            Suite::Authorizer => Target::Authorizer(Source::Command(command)),
            Suite::Runtime => Target::Runtime(Source::Command(command)),
        });
        certify.with(|options| options.replay_arguments = replay_arguments)
    }

    pub(crate) fn of(target: Target) -> Self {
        let options = Options {
            seed: fastrand::u32(..).into(),
            budget: None,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            setting: Setting::default(),
            profile: None,
            only: Vec::new(),
            generated_only: false,
            fail_fast: false,
            shard: None,
            stretch: 1,
            regressions: Vec::new(),
            known_failures: Vec::new(),
            replay_arguments: None,
            progress: None,
        };
        Self { target, options }
    }

    /// Fixes the generated cases. By default each run draws a new seed, and reports it.
    pub fn seed(self, seed: u64) -> Self {
        self.with(|options| options.seed = seed)
    }

    /// Generates this many cases. Published detection rates hold for the default.
    pub fn cases(self, cases: u64) -> Self {
        self.with(|options| options.budget = Some(Budget::Cases(cases)))
    }

    /// Generates cases for this long.
    pub fn time(self, time: Duration) -> Self {
        self.with(|options| options.budget = Some(Budget::Time(time)))
    }

    /// Runs this many subjects side by side. The default is one for each core.
    pub fn jobs(self, jobs: usize) -> Self {
        self.with(|options| options.jobs = jobs.max(1))
    }

    /// How long an answer may take. The default is 30 seconds, and zero means for ever.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|options| {
            options.setting.timeout = Some(timeout).filter(|timeout| !timeout.is_zero())
        })
    }

    /// Names the requirements that must hold, such as `adr-0024` or `full`.
    pub fn profile(self, name: &str) -> Self {
        self.with(|options| options.profile = Some(name.to_owned()))
    }

    /// Leaves out Tenter's own scenarios and vectors.
    pub fn generated_only(self) -> Self {
        self.with(|options| options.generated_only = true)
    }

    /// Stops at the first violation, and shrinks it.
    pub fn fail_fast(self) -> Self {
        self.with(|options| options.fail_fast = true)
    }

    /// Runs the saved cases in this file or folder before any others.
    pub fn regressions(self, path: impl Into<PathBuf>) -> Self {
        self.with(|options| options.regressions.push(path.into()))
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// Runs the suite. It writes no file.
    pub fn run(self) -> Result<Report, InputError> {
        match self.target {
            Target::Store(source) => certify(source, self.options),
            Target::Authorizer(source) => certify(source, self.options),
            Target::Runtime(source) => certify(source, self.options),
        }
    }

    /// Runs the suite inside a test. Failures are saved in `tenter-regressions/`, and whatever is
    /// there is replayed first, so commit that folder.
    ///
    /// # Panics
    /// With the shrunk steps, unless the verdict is a pass.
    #[track_caller]
    #[expect(clippy::panic, reason = "a panic is how a test fails")]
    pub fn assert(self) {
        let folder = Path::new(REGRESSIONS);
        let certify = if folder.exists() { self.regressions(folder) } else { self };
        match certify.run().and_then(|mut report| report.save_failures(folder, "").map(|()| report))
        {
            Ok(report) if report.verdict() == Verdict::Pass => {}
            Ok(report) => panic!("\n{report}"),
            Err(error) => panic!("{error}"),
        }
    }

    pub(crate) fn suite(&self) -> Suite {
        match self.target {
            Target::Store(_) => Suite::Store,
            Target::Authorizer(_) => Suite::Authorizer,
            Target::Runtime(_) => Suite::Runtime,
        }
    }

    /// Runs those of the written cases that belong to this suite.
    pub(crate) fn replay(&self, written: &[Written]) -> Report {
        let (started, setting) = (Instant::now(), self.options.setting);
        let Replay { hello, tally, cases, failures, error } = match self.target.clone() {
            Target::Store(source) => replay(source, setting, written),
            Target::Authorizer(source) => replay(source, setting, written),
            Target::Runtime(source) => replay(source, setting, written),
        };
        let capabilities = Capabilities::named(&hello.capabilities);
        let row = |requirement| Row::new(requirement, capabilities, &tally, false);
        let replay_arguments = self.options.replay_arguments.clone();
        let report = Report {
            requirements: Requirement::of(self.suite()).map(row).collect(),
            suites: vec![SuiteRun {
                suite: self.suite(),
                subject: hello,
                profile: None,
                budget: "written cases".into(),
                replay_arguments,
            }],
            stats: tally.stats(started),
            failures,
            replayed: Some(cases),
            errors: error.into_iter().collect(),
            interrupted: is_interrupted(),
            ..Report::empty(0)
        };
        report.judged()
    }
}

fn certify<S: Checked>(source: Source<S>, options: Options) -> Result<Report, InputError> {
    let started = Instant::now();
    let profile = options
        .profile
        .as_deref()
        .map_or(Ok(Profile::Basic), |name| Profile::named(name, S::SUITE))
        .map_err(InputError)?;
    let only: Requirements = options
        .only
        .iter()
        .map(|id| Requirement::named(id))
        .collect::<Result<_, _>>()
        .map_err(InputError)?;
    let judged: Requirements = Requirement::of(S::SUITE)
        .filter(|requirement| options.only.is_empty() || only.has(*requirement))
        .collect();
    let mut given = given_cases::<S>(&options)?;
    let known_failures = known_failures(&source, &options, &mut given)?;
    let masked = known_failures
        .iter()
        .flat_map(|known| &known.masks)
        .filter_map(|id| Requirement::named(id).ok())
        .collect();
    let searched = Search::run(source, options.clone(), given, judged, masked);
    let capabilities = Capabilities::named(&searched.hello.capabilities);
    let is_required =
        |requirement| only.has(requirement) || profile.requires(requirement, capabilities);
    let budget = match options.budget.unwrap_or(Budget::Cases(S::DEFAULT_CASES)) {
        Budget::Cases(cases) => format!("{cases} generated cases"),
        Budget::Time(time) => format!("generated cases for {time:?}"),
    };
    let budget =
        if options.generated_only { budget } else { format!("scenarios, vectors and {budget}") };
    let (profile, replay_arguments) = (Some(profile.name(S::SUITE)), options.replay_arguments);
    let report = Report {
        requirements: judged
            .iter()
            .map(|requirement| {
                Row::new(requirement, capabilities, &searched.tally, is_required(requirement))
            })
            .collect(),
        suites: vec![SuiteRun {
            suite: S::SUITE,
            subject: searched.hello,
            profile,
            budget,
            replay_arguments,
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

/// The user's regressions, and then Tenter's own scenarios and vectors.
fn given_cases<S: Checked>(options: &Options) -> Result<Vec<Given<S>>, InputError> {
    let mut written = Vec::new();
    for path in &options.regressions {
        written.extend(case::load(path)?);
    }
    if !options.generated_only {
        written.extend(case::embedded()?);
    }
    let own = written.iter().filter_map(|one| S::case_of(&one.case));
    Ok(own
        .map(|case| Given { steps: case.steps.clone(), is_scenario: case.violated.is_none() })
        .collect())
}

/// Replays each known failure. It masks its requirement only while it still fails.
fn known_failures<S: Checked>(
    source: &Source<S>,
    options: &Options,
    given: &mut Vec<Given<S>>,
) -> Result<Vec<KnownFailure>, InputError> {
    let mut entries = Vec::new();
    for (path, reason) in &options.known_failures {
        let written = case::load(path)?;
        let [one] = written.as_slice() else {
            return Err(InputError::at(path, "a known failure must name one saved case"));
        };
        let Some(case) = S::case_of(&one.case) else { continue };
        given.insert(0, Given { steps: case.steps.clone(), is_scenario: false });
        let replayed = replay(source.clone(), options.setting, &written);
        // An adapter that cannot run says nothing about the entry. The search reports why.
        if let Some(ending) = replayed.cases.first().map(|case| case.result) {
            let violated = replayed.failures.iter().map(|failure| failure.requirement.clone());
            let masks = violated
                .filter(|id| {
                    ending == Ending::Failed && case.violated.is_none_or(|saved| saved.id() == id)
                })
                .collect();
            entries.push(KnownFailure { case: one.name.clone(), reason: reason.clone(), masks });
        }
    }
    Ok(entries)
}
