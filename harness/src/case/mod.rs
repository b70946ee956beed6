//! A case is plain data: a scenario, a generated case and a saved failure have one format.

mod files;

use serde::{Deserialize, Serialize};

pub use files::InputError;
pub(crate) use files::{Written, embedded, load, parse, parse_json, read_text};

use crate::Suite;
use crate::requirement::Requirement;

/// The version of the case format that this program writes.
pub(crate) const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Case<Step> {
    pub version: u32,
    pub suite: Suite,
    /// What the case shows, in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// The clauses of the records that it stands for, such as `0111 D2`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<String>,
    /// It passes only if each of these gets a witness.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Requirement>,
    /// What it violated when it was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub violated: Option<Requirement>,
    pub steps: Vec<Step>,
}

impl<Step> Case<Step> {
    pub fn new(suite: Suite, steps: Vec<Step>) -> Self {
        Self {
            version: VERSION,
            suite,
            about: None,
            clauses: Vec::new(),
            checks: Vec::new(),
            violated: None,
            steps,
        }
    }
}

/// A case of any suite.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum AnyCase {
    Store(Case<crate::store::Step>),
    Authorizer(Case<crate::authorizer::Step>),
    Runtime(Case<crate::runtime::Step>),
}

impl AnyCase {
    pub fn suite(&self) -> Suite {
        match self {
            Self::Store(case) => case.suite,
            Self::Authorizer(case) => case.suite,
            Self::Runtime(case) => case.suite,
        }
    }
}
