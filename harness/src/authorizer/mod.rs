//! The `authorizer` suite, and the trait for an authorizer written in Rust.

mod blame;
mod check;
mod forge;
mod generate;
pub(crate) mod loom;
mod messages;
mod reference;
mod run;
mod simpler;
mod step;
mod subject;

pub(crate) use check::lifecycle::policy_allows;
pub(crate) use check::{judge_ref_restore, known_answer};
pub(crate) use generate::{forged_ref, forged_token};
pub use loom::Claims;
pub use messages::{Configuration, Effect, Lifecycle};
pub(crate) use messages::{Reply, Request};
pub(crate) use reference::Reference;
pub(crate) use step::{Caller, Step, TokenUse};
#[cfg(feature = "tokio")]
pub use subject::AsyncAuthorizer;
pub(crate) use subject::Hosted;
pub use subject::{Authorizer, serve};
pub use tenter_kernel::authority::{AccessPolicy, Action, DenyRule, Scope, UnknownOwner};
pub use tenter_kernel::{Identity, Principal};

use crate::Suite;
use crate::capability::Capabilities;
use crate::case::{AnyCase, Case};
use crate::draw::Draw;
use crate::engine::{Checked, Finding, Outcome, Rerun, Shape, Stop, Trial};
use crate::report::Entry;
use crate::requirement::{Requirement, Requirements};
use crate::subject::{Lost, Protocol};

pub(crate) struct AuthorizerSuite;

impl Protocol for AuthorizerSuite {
    const SUITE: Suite = Suite::Authorizer;
    type Request = Request;
    type Reply = Reply;

    fn parse_reply(request: &Request, body: &str) -> serde_json::Result<Reply> {
        Reply::parse(request, body)
    }
}

impl Checked for AuthorizerSuite {
    type Step = Step;

    const NO_CRASH: Requirement = Requirement::AuthorizerNoCrash;
    const DEFAULT_CASES: u64 = 20_000;
    const NAME_FIELDS: &[(&str, &str)] = &[
        ("tenant", "t"),
        ("workflowId", "wf"),
        ("toolId", "tool"),
        ("grant", "tool"),
        ("grants", "tool"),
        ("resource", "res"),
        ("actor", "user"),
        ("issuedTo", "user"),
        ("onBehalfOf", "user"),
        ("from", "user"),
        ("to", "user"),
    ];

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
        if let AnyCase::Authorizer(case) = case { Some(case) } else { None }
    }

    fn simpler(steps: &[Step]) -> Vec<Vec<Step>> {
        simpler::simpler(steps)
    }

    fn blame(
        steps: &[Step],
        finding: &Finding,
        _outcome: &Outcome,
        rerun: &mut Rerun<'_, Self>,
    ) -> Result<Requirements, Lost> {
        blame::blame(steps, finding, rerun)
    }
}
