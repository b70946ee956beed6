//! The `workflow` suite: any engine, judged by what it does to the world around it.

#[cfg(feature = "cli")]
mod built_in;
#[cfg(feature = "cli")]
mod faults;
mod generate;
mod judge;
mod messages;
mod requirements;
mod run;
mod simpler;
mod step;
mod world;
#[cfg(feature = "cli")]
mod world_client;

use std::time::Duration;

use messages::{Reply, Request, Terms};
use requirements::{Capabilities, Capability, Requirement, Requirements};
use serde_json::{Map, Value};
use step::Step;
use tenter_engine::draw::Draw;
use tenter_engine::report::Entry;
use tenter_engine::{Guess, Protocol, Suite, Trial};

use crate::names;
use crate::registration::declare_suite;

declare_suite!(WorkflowSuite, "workflow", part_flags: []);

impl Protocol for WorkflowSuite {
    type Capability = Capability;
    type Terms = Terms;
    type Request = Request;
    type Reply = Reply;
    const HAS_NOT_FOUND: bool = true;

    fn parse_reply(request: &Request, body: &str) -> serde_json::Result<Reply> {
        request.parse_reply(body)
    }
}

impl Suite for WorkflowSuite {
    type Clue = ();
    type Trace = ();
    type Memory = run::Memory;

    const NO_CRASH: Requirement = Requirement::NoCrash;
    const PROFILES: &[&str] = requirements::PROFILES;
    /// Sized so that an engine which takes seconds to start has its verdict in about a minute.
    const DEFAULT_CASES: u64 = 480;
    const QUICK_CASES: u64 = 2 * Self::CASES_AT_ONCE;
    const CAST: &[(&str, &[&str])] = names::CAST;
    const CASES_AT_ONCE: u64 = 48;
    const TIME_TO_EXPLAIN: Duration = Duration::from_secs(20);
    const NAME_FIELDS: &[(&str, &str)] =
        &[("tenant", "t"), ("run", "r"), ("child", "r"), ("to", "r")];
    const OPENS_EACH_CASE: bool = false;
    const INTERNAL_IS_A_CRASH: bool = false;

    fn opening(memory: &run::Memory) -> Map<String, Value> {
        memory.world().map(|world| ("world".into(), world.url.clone().into())).into_iter().collect()
    }

    fn generate(draw: &mut Draw<'_, '_>, shape: &Shape) -> Vec<Step> {
        generate::case(draw, shape)
    }

    fn side_by_side(cases: Vec<Vec<Step>>) -> Vec<Step> {
        cases.join(&Step::Beside)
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

    fn own_case(steps: &[Step], finding: &Finding) -> Option<Vec<Step>> {
        simpler::own_case(steps, finding.step)
    }

    fn cores(steps: &[Step]) -> Vec<Vec<Step>> {
        simpler::cores(steps)
    }

    fn simpler(steps: &[Step]) -> Vec<Vec<Step>> {
        simpler::simpler(steps)
    }

    fn labels(step: &Step) -> Vec<String> {
        let label = match step {
            Step::Kill => Some("kill"),
            Step::Cancel { .. } => Some("cancel"),
            _ => None,
        };
        label.map(String::from).into_iter().collect()
    }

    fn guesses(steps: &[Step]) -> Vec<Guess<Self>> {
        names::guesses(steps)
    }
}
