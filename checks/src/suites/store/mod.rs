//! The `store` suite.

mod blame;
mod built_in;
#[cfg(feature = "cli")]
mod faults;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod generate;
mod limits;
mod messages;
mod model;
mod requirements;
#[expect(clippy::result_large_err, reason = "a finding ends its case, so it is moved once")]
mod run;
mod sent;
mod simpler;
mod step;
pub mod subject;

use blame::Clue;
pub use built_in::Backed;
pub use messages::{Reply, Request};
pub use requirements::Capability;
use requirements::{Capabilities, Requirement, Requirements};
use step::Step;
use tenter_engine::draw::Draw;
use tenter_engine::report::Entry;
use tenter_engine::requirement::{FULL, Requirement as _};
use tenter_engine::{
    Lost, Outcome, Probes, Protocol, Rerun, Schedule, Sessions, Shrinking, Suite, Trial,
};
pub use tenter_kernel::{Event, Snapshot};

use crate::shared::names;
use crate::shared::registration::declare_suite;

declare_suite!(pub StoreSuite, "store", part_flags: ["--subject", "--store-command"]);

impl Protocol for StoreSuite {
    type Capability = Capability;
    type Terms = crate::shared::tenants::Terms;
    type Request = Request;
    type Reply = Reply;

    const NEED_A_PROCESS: &[Capability] = &[Capability::Durable, Capability::Shared];

    fn parse_reply(request: &Request, body: &str) -> serde_json::Result<Reply> {
        Reply::parse(request, body)
    }
}

const PROBES: u64 = 200;

impl Suite for StoreSuite {
    type Clue = Clue;
    /// If the step was rightly turned down: the requirement by which it changed nothing.
    type Trace = Option<Requirement>;
    type Memory = run::Memory;

    const NO_CRASH: Requirement = Requirement::NoCrash;
    const PROFILES: &[&str] = requirements::PROFILES;
    /// Sized so that a light Python adapter takes about ten seconds on two cores.
    const SCHEDULE: Schedule<Self> = Schedule {
        // Every probe, and as many random cases.
        quick_cases: 2 * PROBES,
        probes: Some(Probes { count: PROBES, between: 0, make: generate::probe }),
        follow_ups: blame::follow_ups,
        ..Schedule::of(14_000)
    };
    const SHRINKING: Shrinking<Self> = Shrinking {
        name_fields: &[("tenant", "t"), ("execution", "run-"), ("from", "run-"), ("to", "run-")],
        cast: names::CAST,
        free_fields: &["payload", "state", "metadata"],
        defers_blame: |steps| !steps.iter().any(Step::depends_on_timing),
        simpler: simpler::simpler,
        labels: |step| step.labels(),
        guesses: names::guesses,
        ..Shrinking::PLAIN
    };
    const SESSIONS: Sessions<Self> = Sessions {
        // The runner decides, once it has searched the error's text.
        internal_is_a_crash: false,
        kept_across_open: run::kept_across_open,
        ..Sessions::PLAIN
    };

    fn generate(draw: &mut Draw<'_, '_>, shape: &Shape) -> Vec<Step> {
        generate::case(draw, shape)
    }

    fn run(steps: &[Step], trial: &mut Trial<'_, Self>) -> Result<(), Stop> {
        run::run(steps, trial)
    }

    fn needs(step: &Step) -> Capabilities {
        step.needs()
    }

    fn validate(steps: &[Step]) -> Result<(), (usize, String)> {
        step::validate(steps).and_then(|()| limits::check(steps))
    }

    fn describe(step: &Step) -> Entry {
        step.describe()
    }

    /// `full` leaves out only what storage inside one process cannot do, or cannot be made to show.
    fn requires(profile: &str, requirement: Requirement, capabilities: Capabilities) -> bool {
        match (profile, requirement) {
            (FULL, Requirement::Durable) => capabilities.has(Capability::Durable),
            (FULL, Requirement::OneWinner) => capabilities.has(Capability::Shared),
            (FULL, Requirement::BatchAtomic) if capabilities.has(Capability::Batch) => {
                capabilities.has(Capability::Durable)
                    || capabilities.has(Capability::BatchConflicts)
            }
            _ => requirement.is_in(profile),
        }
    }

    fn blame(
        steps: &[Step],
        finding: &Finding,
        outcome: &Outcome<Self>,
        rerun: &mut Rerun<'_, Self>,
    ) -> Result<Requirements, Lost> {
        blame::blame(steps, finding, outcome, rerun)
    }

    fn is_a_race(step: &Step) -> bool {
        matches!(step, Step::Concurrent(_))
    }
}
