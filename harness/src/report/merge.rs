//! Joining reports: of several suites in one run, and of the shards of one seed.

use std::path::{Path, PathBuf};

use super::{Report, VERSION};
use crate::case::{InputError, read_text};

impl Report {
    /// Adds the report of another suite.
    #[must_use]
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.suites.extend(other.suites.iter().cloned());
        self.requirements.extend(other.requirements.iter().cloned());
        self.known_failures.extend(other.known_failures.iter().cloned());
        self.replayed =
            self.replayed.map(|cases| [cases, other.replayed.clone().unwrap_or_default()].concat());
        self.absorb(other);
        self.judged()
    }

    /// Joins all the shards of one run. Each path is a report, or the folder that holds one.
    pub(crate) fn merge(paths: &[PathBuf]) -> Result<Self, InputError> {
        let mut shards: Vec<(&PathBuf, u64, Self)> = Vec::new();
        for path in paths {
            let report = Self::read(path)?;
            let shard = report.shard.filter(|shard| (1..=shard.count).contains(&shard.index));
            let index = shard
                .ok_or_else(|| {
                    InputError::at(
                        path,
                        "this is not the report of a shard; run `certify` with --shard",
                    )
                })?
                .index;
            for (earlier_path, earlier_index, earlier) in &shards {
                let repeated = (*earlier_index == index)
                    .then(|| format!("shard {index} is given twice, here and in"));
                let mismatch = earlier
                    .difference_from(&report)
                    .map(|what| format!("its {what} differs from that of"));
                if let Some(cause) = mismatch.or(repeated) {
                    return Err(InputError::at(
                        path,
                        format_args!("{cause} {}", earlier_path.display()),
                    ));
                }
            }
            shards.push((path, index, report));
        }
        shards.sort_by_key(|(_, index, _)| *index);
        let count =
            shards.first().and_then(|(.., report)| report.shard).map_or(1, |shard| shard.count);
        if let Some(missing) =
            (1..=count).find(|wanted| shards.iter().all(|(_, index, _)| index != wanted))
        {
            return Err(InputError(format!("shard {missing} of {count} is missing")));
        }
        // A shard whose subject never started has nothing to describe it.
        shards.sort_by_key(|(.., report)| !report.errors.is_empty());
        let merged = shards.into_iter().map(|(.., report)| report).reduce(Self::with_shard);
        Ok(Self { shard: None, ..merged.ok_or(InputError("there is no report to merge".into()))? }
            .judged())
    }

    fn read(path: &Path) -> Result<Self, InputError> {
        #[derive(serde::Deserialize)]
        struct Head {
            version: u32,
        }
        let path = if path.is_dir() { path.join("report.json") } else { path.to_owned() };
        let text = read_text(&path)?;
        let Head { version } =
            serde_json::from_str(&text).map_err(|error| InputError::at(&path, error))?;
        if version != VERSION {
            return Err(InputError::at(
                &path,
                format_args!("`version` is {version}, and this Tenter reads version {VERSION}"),
            ));
        }
        serde_json::from_str(&text).map_err(|error| InputError::at(&path, error))
    }

    fn difference_from(&self, other: &Self) -> Option<&'static str> {
        let started = self.errors.is_empty() && other.errors.is_empty();
        let suites = || self.suites.iter().zip(&other.suites);
        let rows = |report: &Self| {
            report.requirements.iter().map(|row| (row.id.clone(), row.required)).collect::<Vec<_>>()
        };
        let entries = |report: &Self| {
            report.known_failures.iter().map(|known| known.case.clone()).collect::<Vec<_>>()
        };
        let differences = [
            ("version of Tenter", self.tenter != other.tenter),
            ("seed", self.seed != other.seed),
            (
                "number of shards",
                self.shard.map(|shard| shard.count) != other.shard.map(|shard| shard.count),
            ),
            (
                "suite",
                suites().any(|(one, two)| one.suite != two.suite)
                    || started && self.suites.len() != other.suites.len(),
            ),
            ("subject", started && suites().any(|(one, two)| one.subject != two.subject)),
            ("profile", suites().any(|(one, two)| one.profile != two.profile)),
            ("budget", suites().any(|(one, two)| one.budget != two.budget)),
            ("list of requirements", started && rows(self) != rows(other)),
            ("list of known failures", started && entries(self) != entries(other)),
        ];
        differences.into_iter().find(|(_, differs)| *differs).map(|(what, _)| what)
    }

    fn with_shard(mut self, other: Self) -> Self {
        for (row, same) in self.requirements.iter_mut().zip(&other.requirements) {
            row.witnesses = row.witnesses.saturating_add(same.witnesses);
        }
        for (known, same) in self.known_failures.iter_mut().zip(&other.known_failures) {
            known.masks.retain(|id| same.masks.contains(id));
        }
        self.absorb(other);
        self.failures.sort_by_key(|failure| {
            (failure.requirement.clone(), !failure.reproduced, failure.steps)
        });
        self.failures.dedup_by(|later, earlier| later.requirement == earlier.requirement);
        self.notes.dedup();
        self
    }

    fn absorb(&mut self, other: Self) {
        let (sum, more) = (&mut self.stats, other.stats);
        for (total, part) in [
            (&mut sum.cases, more.cases),
            (&mut sum.steps, more.steps),
            (&mut sum.refused, more.refused),
            (&mut sum.skipped, more.skipped),
        ] {
            *total = total.saturating_add(part);
        }
        sum.seconds = ((sum.seconds + more.seconds) * 1000.0).round() / 1000.0;
        self.failures.extend(other.failures);
        self.errors.extend(other.errors);
        self.notes.extend(other.notes);
        self.interrupted |= other.interrupted;
    }
}
