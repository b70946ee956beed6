//! The public view of a report.

use std::fmt;

use serde::{Deserialize, Serialize};
use tenter_engine::report::{self, Status, Verdict};

/// The result of a run. It serializes as `report.json`, and displays as the terminal report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Report {
    pub(crate) inner: report::Report,
}

impl Report {
    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        self.inner.verdict
    }

    /// What became of the requirement with this id, if the run judged it.
    pub fn status(&self, requirement: &str) -> Option<Status> {
        self.inner.requirements.iter().find(|row| row.id == requirement).map(|row| row.status)
    }

    /// How many requests the subject answered in the search. Shrinking is not counted.
    pub fn steps(&self) -> u64 {
        self.inner.stats.steps
    }
}

/// `{:#}` adds colour.
impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(out)
    }
}
