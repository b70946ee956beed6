//! `report.json`, from which every other format is rendered.

mod failure;
#[cfg(feature = "cli")]
mod formats;
mod judge;
#[cfg(feature = "cli")]
mod merge;
mod save;
mod terminal;

use std::time::Instant;

use serde::{Deserialize, Serialize};

pub(crate) use failure::{Entry, Failure};
pub(crate) use judge::Exit;
pub(crate) use save::{case_text, save_new};

use crate::Suite;
use crate::capability::Capabilities;
use crate::engine::Outcome;
use crate::requirement::Requirement;
use crate::subject::Hello;

/// The version of the report format that this program writes.
const VERSION: u32 = 1;

/// The result of a run. It serializes as `report.json`, and displays as the terminal report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The version of this format.
    pub(crate) version: u32,
    /// The version of Tenter that ran.
    pub(crate) tenter: String,
    pub(crate) verdict: Verdict,
    pub(crate) seed: u64,
    pub(crate) suites: Vec<SuiteRun>,
    pub(crate) requirements: Vec<Row>,
    pub(crate) failures: Vec<Failure>,
    pub(crate) stats: Stats,
    /// Why the subject could not be judged.
    pub(crate) errors: Vec<String>,
    /// Why the run covered less than it was asked to.
    pub(crate) notes: Vec<String>,
    /// Whether Ctrl-C ended the run.
    pub(crate) interrupted: bool,
    /// If not empty, no other requirement was judged.
    pub(crate) only: Vec<String>,
    pub(crate) known_failures: Vec<KnownFailure>,
    /// Present in the report of one shard, which never says `pass`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shard: Option<Shard>,
    /// Present in the report of a replay, which certifies nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) replayed: Option<Vec<Replayed>>,
}

/// What a run says of its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every requirement of the profile held, and nothing else was violated.
    Pass,
    /// A requirement was violated.
    Fail,
    /// Nothing was violated, but not all of the profile was checked.
    Inconclusive,
    /// The subject did not start, broke the protocol or lost its backing service.
    Error,
}

/// What became of a requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Status {
    /// Some steps could have broken it, and none did.
    Held,
    /// A step broke it.
    Violated,
    /// No step could have broken it.
    Unexercised,
    /// The subject lacks a capability that it needs.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct SuiteRun {
    pub suite: Suite,
    pub subject: Hello,
    pub profile: Option<String>,
    pub budget: String,
    /// What follows a failure's file in the command that replays it.
    pub replay_arguments: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Row {
    pub id: String,
    pub status: Status,
    /// Steps where breaking it was possible, and it did not break.
    pub witnesses: u64,
    /// Whether a pass needs it to be held.
    pub required: bool,
    pub suite: Suite,
    pub rule: String,
    /// The clause that states it, or `control`, or `hardening`.
    pub source: String,
    /// The capabilities that it needs.
    pub needs: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Stats {
    pub cases: u64,
    /// Requests that were answered.
    pub steps: u64,
    pub seconds: f64,
    /// Unusual names and values that the subject refused, as it may.
    pub refused: u64,
    /// Written cases that could not run, or that checked nothing.
    pub skipped: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct KnownFailure {
    pub case: String,
    pub reason: String,
    /// The requirements that it still violates. With none, the entry is stale.
    pub masks: Vec<String>,
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Replayed {
    pub name: String,
    pub result: Ending,
    /// What it violated, or why it was skipped.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Ending {
    Passed,
    Failed,
    Skipped,
}

impl Report {
    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// What became of the requirement with this id, if the run judged it.
    pub fn status(&self, requirement: &str) -> Option<Status> {
        self.requirements.iter().find(|row| row.id == requirement).map(|row| row.status)
    }

    /// How many requests the subject answered in the search. Shrinking is not counted.
    pub fn steps(&self) -> u64 {
        self.stats.steps
    }

    pub(crate) fn empty(seed: u64) -> Self {
        Self {
            version: VERSION,
            tenter: env!("CARGO_PKG_VERSION").into(),
            verdict: Verdict::Inconclusive,
            seed,
            suites: Vec::new(),
            requirements: Vec::new(),
            failures: Vec::new(),
            stats: Stats::default(),
            errors: Vec::new(),
            notes: Vec::new(),
            interrupted: false,
            only: Vec::new(),
            known_failures: Vec::new(),
            shard: None,
            replayed: None,
        }
    }
}

impl Row {
    pub fn new(
        requirement: Requirement,
        capabilities: Capabilities,
        tally: &Tally,
        required: bool,
    ) -> Self {
        let (definition, supported) =
            (requirement.definition(), requirement.is_supported_by(capabilities));
        Self {
            id: requirement.id().into(),
            status: if supported { Status::Unexercised } else { Status::Unsupported },
            witnesses: if supported { tally.witnesses[requirement as usize] } else { 0 },
            required,
            suite: definition.suite,
            rule: definition.rule.into(),
            source: definition.source.into(),
            needs: requirement.needs(),
        }
    }
}

/// The counts of a run in progress.
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    witnesses: [u64; Requirement::ALL.len()],
    stats: Stats,
    pub skipped: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { witnesses: [0; Requirement::ALL.len()], stats: Stats::default(), skipped: 0 }
    }
}

impl Tally {
    pub fn add(&mut self, outcome: &Outcome) {
        for requirement in outcome.witnesses.iter().flat_map(|set| set.iter()) {
            self.witnesses[requirement as usize] += 1;
        }
        self.stats.cases += 1;
        self.stats.steps += outcome.answered;
        self.stats.refused += outcome.refused;
    }

    pub fn stats(&self, started: Instant) -> Stats {
        Stats {
            seconds: started.elapsed().as_millis() as f64 / 1000.0,
            skipped: self.skipped,
            ..self.stats
        }
    }
}
