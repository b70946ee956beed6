//! `certify` and `replay`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

use super::args::{CertifyArgs, SubjectArgs};
use super::built_in::BuiltIn;
use super::print;
use super::settings::{self, Settings};
use crate::engine::{Budget, REGRESSIONS, interrupt, is_interrupted};
use crate::report::{Exit, Report};
use crate::requirement::{Profile, Requirement};
use crate::{Certify, InputError, Suite, case};

const PROGRESS_STEPS: u64 = 1000;

pub(super) fn certify(mut arguments: CertifyArgs) -> Result<Exit, InputError> {
    let settings = arguments.subject.settle()?;
    let is_outside = !arguments.subject.command.is_empty();
    let profile =
        arguments.profile.take().or(settings.profile).or((!is_outside).then(|| "full".to_owned()));
    let suites = suites(arguments.suite.or(settings.suite), &arguments, profile.as_deref())?;
    if arguments.shard.is_some() && arguments.seed.is_none() {
        return Err(InputError(
            "--shard needs --seed, so that every shard splits the same cases".into(),
        ));
    }
    let usual = [PathBuf::from(REGRESSIONS)].into_iter().filter(|folder| folder.exists()).collect();
    let regressions = [arguments.regressions.clone(), settings.regressions, usual]
        .into_iter()
        .find(|paths| !paths.is_empty())
        .unwrap_or_default();
    let known_failures = arguments
        .known_failures
        .take()
        .or(settings.known_failures)
        .map(|path| settings::known_failures(&path))
        .transpose()?;
    let (seed, out) =
        (arguments.seed.unwrap_or_else(|| fastrand::u32(..).into()), arguments.subject.prepare()?);
    let mut report = Report::empty(seed);
    for suite in suites {
        let bar = progress_bar(suite);
        let shown = bar.clone();
        let certify = arguments.subject.certify(suite)?.seed(seed).with(|options| {
            options.budget =
                arguments.cases.map(Budget::Cases).or(arguments.time.map(Budget::Time));
            options.jobs = arguments.jobs.map_or(options.jobs, usize::from);
            (options.profile, options.only) = (profile.clone(), arguments.only.clone());
            (options.generated_only, options.fail_fast) =
                (arguments.generated_only, arguments.fail_fast);
            (options.shard, options.stretch) = (arguments.shard, arguments.stretch);
            (options.regressions, options.known_failures) =
                (regressions.clone(), known_failures.clone().unwrap_or_default());
            options.progress = Some(Arc::new(move |done| {
                shown.set_position((done * PROGRESS_STEPS as f64) as u64)
            }));
        });
        let part = certify.run();
        bar.finish_and_clear();
        report = report.and(part?);
        if is_interrupted() || !report.errors.is_empty() {
            break;
        }
    }
    conclude(
        Report {
            only: arguments.only,
            shard: arguments.shard,
            interrupted: is_interrupted(),
            ..report
        }
        .judged(),
        &out,
    )
}

/// The suites to run: the one named, or all that the subject, the profile and `--only` apply to.
fn suites(
    named: Option<Suite>,
    arguments: &CertifyArgs,
    profile: Option<&str>,
) -> Result<Vec<Suite>, InputError> {
    let only: Vec<_> = arguments
        .only
        .iter()
        .map(|id| Requirement::named(id))
        .collect::<Result<_, _>>()
        .map_err(InputError)?;
    let named = named.or(arguments.subject.is_composed().then_some(Suite::Runtime));
    if let Some(stray) = only
        .iter()
        .find(|requirement| named.is_some_and(|suite| suite != requirement.definition().suite))
    {
        return Err(InputError(format!("--only names {}, which is of another suite", stray.id())));
    }
    if named.is_none() && !arguments.subject.command.is_empty() {
        return Err(InputError(
            "name the suite that the adapter serves: store, authorizer or runtime".into(),
        ));
    }
    let mut suites = named.map_or(Suite::ALL.to_vec(), |suite| vec![suite]);
    suites.retain(|suite| {
        only.is_empty() || only.iter().any(|requirement| requirement.definition().suite == *suite)
    });
    let profile_of = |suite: &Suite| profile.map(|name| Profile::named(name, *suite)).transpose();
    let refusal = suites.first().and_then(|suite| profile_of(suite).err());
    suites.retain(|suite| profile_of(suite).is_ok());
    refusal.filter(|_| suites.is_empty()).map_or(Ok(suites), |cause| Err(InputError(cause)))
}

pub(super) fn replay(paths: &[PathBuf], mut subject: SubjectArgs) -> Result<Exit, InputError> {
    subject.settle()?;
    let mut written = Vec::new();
    for path in paths {
        let cases = case::load(path)?;
        if cases.is_empty() {
            return Err(InputError::at(path, "there is no case here"));
        }
        written.extend(cases);
    }
    let out = subject.prepare()?;
    let mut report = Report { replayed: Some(Vec::new()), ..Report::empty(0) };
    for suite in
        Suite::ALL.into_iter().filter(|suite| written.iter().any(|one| one.case.suite() == *suite))
    {
        report = report.and(subject.certify(suite)?.replay(&written));
    }
    conclude(report, &out)
}

/// Writes the reports and prints the verdict. It is printed even if the files cannot be written.
pub(super) fn conclude(mut report: Report, out: &Path) -> Result<Exit, InputError> {
    let written = report.write(out);
    print(&format!("{report:#}"))?;
    written.map(|()| report.exit())
}

impl SubjectArgs {
    /// Fills in from the settings what the flags leave open.
    fn settle(&mut self) -> Result<Settings, InputError> {
        // A command that was lost on the way must not end in a pass for the built-in subject.
        if self.command.is_empty() && std::env::args_os().last().is_some_and(|last| last == "--") {
            return Err(InputError("no command follows `--`".into()));
        }
        let mut settings = Settings::load(self.config.as_deref())?;
        self.out = self.out.take().or(settings.out.take());
        if self.command.is_empty() && self.subject.is_none() && !self.is_composed() {
            self.command = std::mem::take(&mut settings.command);
            if let Some(file) = settings.file.as_ref().filter(|_| self.command.is_empty()) {
                return Err(InputError::at(
                    file,
                    "it has no `command`; add one, give one after `--`, or name a built-in with --subject",
                ));
            }
        } else if self.command.is_empty() {
            // The rest of the file describes its own command, which is not the one that runs.
            settings = Settings::default();
        }
        Ok(settings)
    }

    /// Makes the output folder now, so that a long run is not lost for want of it.
    fn prepare(&self) -> Result<PathBuf, InputError> {
        let out = self.out.clone().unwrap_or("tenter-out".into());
        std::fs::create_dir_all(&out).map_err(|error| InputError::at(&out, error))?;
        ctrlc::set_handler(interrupt).map_err(|error| InputError(error.to_string()))?;
        Ok(out)
    }

    fn is_composed(&self) -> bool {
        self.store_command.is_some() || self.authorizer_command.is_some()
    }

    fn certify(&self, suite: Suite) -> Result<Certify, InputError> {
        let split = |text: &String| {
            shlex::split(text)
                .filter(|words| !words.is_empty())
                .ok_or_else(|| InputError(format!("{text:?} is not a command")))
        };
        let (store, authorizer) = (
            self.store_command.as_ref().map(split).transpose()?,
            self.authorizer_command.as_ref().map(split).transpose()?,
        );
        let certify = match (suite, &store, &authorizer) {
            _ if !self.command.is_empty() => Certify::command(suite, &self.command),
            (Suite::Store, Some(command), _) | (Suite::Authorizer, _, Some(command)) => {
                Certify::command(suite, command)
            }
            _ => {
                let flags = [
                    ("--subject", self.subject.map(BuiltIn::name)),
                    ("--store-command", self.store_command.clone()),
                    ("--authorizer-command", self.authorizer_command.clone()),
                ];
                let replay_arguments = flags
                    .into_iter()
                    .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
                    .flatten()
                    .collect();
                let built_in = self.subject.unwrap_or(BuiltIn::Memory).certify(
                    suite,
                    store,
                    authorizer,
                    self.timeout,
                )?;
                built_in.with(|options| options.replay_arguments = Some(replay_arguments))
            }
        };
        let Some(timeout) = self.timeout else { return Ok(certify) };
        let flag = ["--timeout".to_owned(), humantime::format_duration(timeout).to_string()];
        Ok(certify.timeout(timeout).with(|options| {
            options
                .replay_arguments
                .iter_mut()
                .for_each(|arguments| drop(arguments.splice(..0, flag.clone())))
        }))
    }
}

/// It shows only on a terminal.
fn progress_bar(suite: Suite) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} suite {wide_bar} {percent}%, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(PROGRESS_STEPS).with_style(style).with_prefix(suite.to_string())
}
