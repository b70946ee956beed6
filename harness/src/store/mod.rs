//! The `store` suite, and the trait for an event store written in Rust.

mod backed;
mod blame;
mod generate;
mod messages;
mod model;
mod run;
mod simpler;
mod step;
mod subject;

pub(crate) use backed::{Backed, Backend};
pub(crate) use messages::{Reply, Request};
pub(crate) use step::Step;
#[cfg(feature = "tokio")]
pub use subject::AsyncStore;
pub(crate) use subject::Hosted;
pub use subject::{Page, Store, serve};
pub use tenter_kernel::{Event, Snapshot};

use crate::Suite;
use crate::capability::Capabilities;
use crate::case::{AnyCase, Case};
use crate::draw::Draw;
use crate::engine::{Checked, Finding, Outcome, Rerun, Shape, Stop, Trial};
use crate::report::Entry;
use crate::requirement::{Requirement, Requirements};
use crate::subject::{Lost, Protocol};

pub(crate) struct StoreSuite;

impl Protocol for StoreSuite {
    const SUITE: Suite = Suite::Store;
    type Request = Request;
    type Reply = Reply;

    fn parse_reply(request: &Request, body: &str) -> serde_json::Result<Reply> {
        Reply::parse(request, body)
    }
}

impl Checked for StoreSuite {
    type Step = Step;

    const NO_CRASH: Requirement = Requirement::StoreNoCrash;
    const DEFAULT_CASES: u64 = 14_000;
    const NAME_FIELDS: &[(&str, &str)] =
        &[("tenant", "t"), ("execution", "run-"), ("from", "run-"), ("to", "run-")];

    fn generate(draw: &mut Draw<'_, '_>, shape: Shape) -> Vec<Step> {
        generate::case(draw, shape)
    }

    fn run(steps: &[Step], trial: &mut Trial<'_, Self>) -> Result<(), Stop> {
        run::run(steps, trial)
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
        if let AnyCase::Store(case) = case { Some(case) } else { None }
    }

    fn simpler(steps: &[Step]) -> Vec<Vec<Step>> {
        simpler::simpler(steps)
    }

    fn follow_ups(steps: &[Step], finding: &Finding) -> Vec<Vec<Step>> {
        blame::follow_ups(steps, finding)
    }

    fn blame(
        steps: &[Step],
        finding: &Finding,
        outcome: &Outcome,
        rerun: &mut Rerun<'_, Self>,
    ) -> Result<Requirements, Lost> {
        blame::blame(steps, finding, outcome, rerun)
    }
}
