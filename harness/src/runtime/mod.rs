//! The `runtime` suite, and the trait for a workflow runtime written in Rust.

mod check;
mod generate;
pub(crate) mod host;
pub(crate) mod messages;
mod simpler;
mod step;
mod subject;

pub(crate) use check::reserved_keys;
pub(crate) use generate::{Focus, focused, planted_log};
pub(crate) use host::Host;
#[cfg(feature = "cli")]
pub(crate) use host::{OutsideAuthorizer, OutsideStore};
pub(crate) use messages::{Reply, Request, Step};
#[cfg(feature = "tokio")]
pub use subject::AsyncRuntime;
pub(crate) use subject::Hosted;
pub use subject::{Reference, Runtime, serve};

use crate::Suite;
use crate::capability::Capabilities;
use crate::case::{AnyCase, Case};
use crate::draw::Draw;
use crate::engine::{Checked, Outcome, Shape, Stop, Trial};
use crate::report::Entry;
use crate::requirement::Requirement;
use crate::subject::Protocol;

/// The version of this suite's messages.
pub(crate) const RUNTIME_PROTOCOL: u32 = 1;

pub(crate) struct RuntimeSuite;

impl Protocol for RuntimeSuite {
    const SUITE: Suite = Suite::Runtime;
    type Request = Request;
    type Reply = Reply;

    fn parse_reply(_request: &Request, body: &str) -> serde_json::Result<Reply> {
        serde_json::from_str(body)
    }
}

impl Checked for RuntimeSuite {
    type Step = Step;

    const NO_CRASH: Requirement = Requirement::RuntimeNoCrash;
    const DEFAULT_CASES: u64 = 6000;
    const NAME_FIELDS: &[(&str, &str)] = &[("tenant", "t")];

    fn generate(draw: &mut Draw<'_, '_>, shape: Shape) -> Vec<Step> {
        generate::case(draw, shape)
    }

    fn run(steps: &[Step], trial: &mut Trial<'_, Self>) -> Result<(), Stop> {
        check::run(steps, trial)
    }

    fn needs(step: &Step) -> Capabilities {
        step.needs()
    }

    fn validate(steps: &[Step]) -> Result<(), (usize, String)> {
        step::validate(steps)
    }

    fn describe(step: &Step) -> Entry {
        step.describe()
    }

    fn case_of(case: &AnyCase) -> Option<&Case<Step>> {
        if let AnyCase::Runtime(case) = case { Some(case) } else { None }
    }

    fn simpler(steps: &[Step]) -> Vec<Vec<Step>> {
        simpler::simpler(steps)
    }

    fn variants(steps: &[Step], outcome: &Outcome) -> Vec<Vec<Step>> {
        step::with_every_crash(steps, outcome)
    }
}
