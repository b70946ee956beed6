//! Running, shrinking and replaying, written once for all suites.

mod certify;
mod replay;
mod search;
mod session;
mod shrink;
mod trial;
mod workers;

use std::sync::atomic::{AtomicBool, Ordering};

use arbitrary::Unstructured;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use certify::Certify;
pub(crate) use certify::{Budget, REGRESSIONS, Target};
pub(crate) use session::{DEFAULT_TIMEOUT, Session, Setting};
pub(crate) use shrink::{names_in, shrink};
pub(crate) use trial::{Clue, Finding, Outcome, Stop, Trial};

use crate::capability::Capabilities;
use crate::case::{AnyCase, Case};
use crate::draw::{CASE_BYTES, Draw, seeded};
use crate::report::Entry;
use crate::requirement::{Requirement, Requirements};
use crate::subject::{Lost, Protocol};

/// What a suite brings: its steps, its generator and its checker.
pub(crate) trait Checked: Protocol {
    type Step: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync;

    const NO_CRASH: Requirement;
    /// Sized so that a light Python adapter takes about ten seconds on two cores.
    const DEFAULT_CASES: u64;
    /// The members of a step that hold names, each with the stem of its simplest names.
    const NAME_FIELDS: &[(&str, &str)];

    fn generate(draw: &mut Draw<'_, '_>, shape: Shape) -> Vec<Self::Step>;

    /// Sends the steps and judges the answers, until the first violation.
    fn run(steps: &[Self::Step], trial: &mut Trial<'_, Self>) -> Result<(), Stop>;

    /// The capabilities without which a step is never sent.
    fn needs(step: &Self::Step) -> Capabilities;

    /// The first step that names an undefined label, or that the protocol forbids.
    fn validate(steps: &[Self::Step]) -> Result<(), (usize, String)>;

    fn describe(step: &Self::Step) -> Entry;

    fn case_of(case: &AnyCase) -> Option<&Case<Self::Step>>;

    /// Finds out which requirements a finding violates, by running the case without suspect steps.
    fn blame(
        _steps: &[Self::Step],
        finding: &Finding,
        _outcome: &Outcome,
        _rerun: &mut Rerun<'_, Self>,
    ) -> Result<Requirements, Lost> {
        Ok(finding.violated)
    }

    /// Cases that do the same in fewer requests, which no removal or rewrite of values would reach.
    fn simpler(_steps: &[Self::Step]) -> Vec<Vec<Self::Step>> {
        Vec::new()
    }

    /// More cases to run after a failure, whose first symptom may have hidden others.
    fn follow_ups(_steps: &[Self::Step], _finding: &Finding) -> Vec<Vec<Self::Step>> {
        Vec::new()
    }

    /// More cases to run for a scenario that passed.
    fn variants(_steps: &[Self::Step], _outcome: &Outcome) -> Vec<Vec<Self::Step>> {
        Vec::new()
    }
}

/// Runs steps, and says whether they still fail; `None` if the last one was skipped.
pub(crate) type Rerun<'a, S> =
    dyn FnMut(&[<S as Checked>::Step]) -> Result<Option<bool>, Lost> + 'a;

/// All that a generated case depends on, besides its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub capabilities: Capabilities,
    /// Multiplies the number of operations. It is 1 outside benchmarks.
    pub stretch: u64,
}

impl Shape {
    pub fn of(capabilities: Capabilities) -> Self {
        Self { capabilities, stretch: 1 }
    }
}

/// Case `index` of a seed.
pub(crate) fn generated<S: Checked>(seed: u64, index: u64, shape: Shape) -> Vec<S::Step> {
    let bytes = seeded(seed, index, CASE_BYTES * shape.stretch as usize);
    S::generate(&mut Draw::new(&mut Unstructured::new(&bytes)), shape)
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Makes every run in this process wind up and report what it has.
#[cfg(feature = "cli")]
pub(crate) fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

pub(crate) fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
