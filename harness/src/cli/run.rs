//! `certify` and `replay`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use tenter_engine::report::{Exit, Report};
use tenter_engine::{Budget, DEFAULT_TIMEOUT, interrupt, is_interrupted};

use super::args::{CertifyArgs, SubjectArgs};
use super::print;
use super::serve::own_command;
use super::settings::{self, Settings};
use crate::backends::{BuiltIn, Parts};
use crate::certify::REGRESSIONS;
use crate::{Certify, InputError, Suite, cases};

const PROGRESS_STEPS: u64 = 1000;

pub(super) fn certify(mut arguments: CertifyArgs) -> Result<Exit, InputError> {
    let settings = arguments.subject.settle()?;
    let is_outside = !arguments.subject.command.is_empty();
    let profile =
        arguments.profile.take().or(settings.profile).or((!is_outside).then(|| "full".to_owned()));
    let suites = suites(arguments.suite.or(settings.suite), &arguments, profile.as_deref())?;
    if arguments.shard.is_some() && arguments.seed.is_none() {
        return Err(InputError::new(
            "--shard needs --seed, so that every shard splits the same cases",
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
            options.fail_fast = arguments.fail_fast;
            (options.shard, options.stretch) = (arguments.shard, arguments.stretch);
            options.known_failures = known_failures.clone().unwrap_or_default();
            options.progress = Some(Arc::new(move |done| {
                shown.set_position((done * PROGRESS_STEPS as f64) as u64)
            }));
        });
        let certify = regressions.iter().fold(certify, Certify::regressions);
        let part = if arguments.generated_only { certify.generated_only() } else { certify }.run();
        bar.finish_and_clear();
        report = report.and(part?.inner);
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
    let named = named.or(arguments.subject.is_composed().then_some(Suite::Runtime));
    let mut selected = Vec::new();
    for id in &arguments.only {
        let suite = Suite::of_requirement(id)?;
        if named.is_some_and(|named| named != suite) {
            return Err(InputError::new(format!("--only names {id}, which is of another suite")));
        }
        selected.push(suite);
    }
    if named.is_none() && !arguments.subject.command.is_empty() {
        let names: Vec<_> = Suite::ALL.iter().map(Suite::to_string).collect();
        let cause = format!("name the suite that the adapter serves: {}", names.join(", "));
        return Err(InputError::new(cause));
    }
    let mut suites = named.map_or(Suite::ALL.to_vec(), |suite| vec![suite]);
    suites.retain(|suite| selected.is_empty() || selected.contains(suite));
    let Some(profile) = profile else { return Ok(suites) };
    let refusal = suites.first().and_then(|suite| suite.erased().profile(profile).err());
    suites.retain(|suite| suite.erased().profile(profile).is_ok());
    refusal.filter(|_| suites.is_empty()).map_or(Ok(suites), Err)
}

pub(super) fn replay(paths: &[PathBuf], mut subject: SubjectArgs) -> Result<Exit, InputError> {
    subject.settle()?;
    let mut written = Vec::new();
    for path in paths {
        let cases = cases::load(path)?;
        if cases.is_empty() {
            return Err(InputError::at(path, "there is no case here"));
        }
        written.extend(cases);
    }
    let out = subject.prepare()?;
    let mut report = Report { replayed: Some(Vec::new()), ..Report::empty(0) };
    for &suite in Suite::ALL {
        if written.iter().any(|one| one.suite() == suite.erased().name()) {
            let Certify { target, options, .. } = subject.certify(suite)?;
            report = report.and(target.replay(&options, &written));
        }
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
            return Err(InputError::new("no command follows `--`"));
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
        ctrlc::set_handler(interrupt).map_err(|error| InputError::new(error.to_string()))?;
        Ok(out)
    }

    fn is_composed(&self) -> bool {
        self.store_command.is_some() || self.authorizer_command.is_some()
    }

    fn certify(&self, suite: Suite) -> Result<Certify, InputError> {
        let split = |text: &String| {
            shlex::split(text)
                .filter(|words| !words.is_empty())
                .ok_or_else(|| InputError::new(format!("{text:?} is not a command")))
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
                let storage = self.subject.unwrap_or(BuiltIn::Memory);
                let timeout = Some(self.timeout.unwrap_or(DEFAULT_TIMEOUT))
                    .filter(|timeout| !timeout.is_zero());
                let parts = Parts {
                    storage,
                    store_command: store,
                    authorizer_command: authorizer,
                    timeout,
                };
                built_in(suite, parts)?
                    .with(|options| options.replay_arguments = Some(replay_arguments))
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

fn built_in(suite: Suite, parts: Parts) -> Result<Certify, InputError> {
    let storage = parts.storage;
    let subject = (suite.registration().built_in)(parts);
    let certify = if subject.needs_a_process {
        own_command(suite, "--subject", &storage.name())?
    } else {
        Certify::of(subject.target)
    };
    Ok(certify.with(|options| options.setting.clean_up = storage.clean_up()))
}

/// It shows only on a terminal.
fn progress_bar(suite: Suite) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} suite {wide_bar} {percent}%, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(PROGRESS_STEPS).with_style(style).with_prefix(suite.to_string())
}
