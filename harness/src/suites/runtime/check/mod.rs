//! The checker of the `runtime` suite.
//!
//! It does not run flows. Before a request it rules on whether that must be accepted; then it
//! judges each thing that was seen against what it knows so far; at the end it makes sure that
//! nothing was left undone. So a crash at any point needs no prediction, and a runtime may order
//! its work as it likes.

mod access;
mod audit;
mod births;
mod budgets;
mod effects;
mod events;
mod execution;
mod fold;
mod outcome;
mod records;
mod rulings;
mod standing;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use fold::reserved_keys;
use tenter_engine::text::{excerpt, show};
use tenter_engine::{Error, Trial};

use self::execution::{Address, Execution};
use self::rulings::Ruling;
use super::messages::{Config, Seen, What};
use super::{Reply, Request, RuntimeSuite, Step};
use crate::loom::who;
use crate::suites::runtime::{Capabilities, Capability, Finding, Requirement, Requirements, Stop};

/// What is violated, what was expected, and what happened.
struct Wrong(Requirements, String, String);

type Judged = Result<(), Wrong>;

fn wrong(
    violated: impl Into<Requirements>,
    expected: impl Into<String>,
    got: impl Into<String>,
) -> Judged {
    Err(Wrong(violated.into(), expected.into(), got.into()))
}

/// What lasts from request to request.
#[derive(Default)]
struct World {
    capabilities: Capabilities,
    config: Config,
    is_configured: bool,
    now: i64,
    /// Counts requests.
    turn: u64,
    /// Counts crashes and changes of wiring.
    restarts: u64,
    executions: BTreeMap<Address, Execution>,
    /// How often each subject's key has been shredded.
    shreds: HashMap<(Option<String>, Option<String>), u32>,
    charges: Vec<budgets::Charge>,
    /// Text that no stored thing may hold.
    secrets: BTreeSet<String>,
    subscriptions: HashMap<String, Address>,
}

/// The judging of one request.
struct Turn<'a> {
    world: &'a mut World,
    request: &'a Request,
    ruling: Ruling,
    /// The execution whose run the caller set going, until that run ends.
    driven: Option<Address>,
    touched: BTreeSet<Address>,
    witnesses: Requirements,
}

pub(super) fn run(steps: &[Step], trial: &mut Trial<'_, RuntimeSuite>) -> Result<(), Stop> {
    let mut world = World { capabilities: trial.capabilities(), ..World::default() };
    for (index, step) in steps.iter().enumerate() {
        trial.step = index;
        let Some(request) = world.request_for(step) else {
            trial.skip();
            continue;
        };
        let reply = trial.call(request.clone())?.unwrap_or_else(|error| Reply::of_error(&error));
        trial.record(index).trace = reply
            .seen
            .iter()
            .filter(|seen| matches!(seen.what, What::Event { .. } | What::Snapshot { .. }))
            .count() as u64;
        trial.note(index, || reply.summary());
        if reply.seen.iter().any(|seen| seen.what == What::StoreRefused) {
            trial.refused(
                index,
                &Error::Refused("a name or value that the store does not take".into()),
            );
            return Err(Stop::Refused);
        }
        let witnesses =
            world.judge(&request, &reply).map_err(|Wrong(violated, expected, got)| {
                Finding::new(violated, index, expected, got)
            })?;
        trial.witness(witnesses);
    }
    Ok(())
}

impl World {
    fn has(&self, capability: Capability) -> bool {
        self.capabilities.has(capability)
    }

    /// `None` if the step's condition does not hold.
    fn request_for(&self, step: &Step) -> Option<Request> {
        let mut request = Request::from(step.clone());
        let holds = match &mut request {
            Request::Configure(configure) => {
                if self.is_configured {
                    (configure.config.flows, configure.config.tenant_stores) =
                        (self.config.flows.clone(), self.config.tenant_stores);
                }
                true
            }
            _ if !self.is_configured => false,
            Request::Advance(advance) => advance.to >= self.now,
            Request::Subscribe(subscribe) => {
                !self.subscriptions.contains_key(&subscribe.subscription)
            }
            Request::Poll(poll) => self.subscriptions.contains_key(&poll.subscription),
            Request::Plant(plant) => {
                self.can_plant(&(plant.tenant.clone(), plant.execution.clone()))
            }
            Request::PlantSnapshot(plant) => {
                self.executions.contains_key(&(plant.tenant.clone(), plant.execution.clone()))
            }
            _ => true,
        };
        (holds
            && self.capabilities.covers(request.needs())
            && (self.has(Capability::Digests) || !self.swaps_a_token(&request))
            && request.check(&self.config.flows).is_ok())
        .then_some(request)
    }

    fn can_plant(&self, address: &Address) -> bool {
        (address.0.is_none() || self.config.tenant_stores) && !self.executions.contains_key(address)
    }

    fn judge(&mut self, request: &Request, reply: &Reply) -> Result<Requirements, Wrong> {
        self.turn += 1;
        self.learn_secrets(request);
        if let Request::Advance(advance) = request {
            self.now = advance.to;
        }
        let ruling = self.rule_on(request);
        let driven = match request {
            Request::Fork(fork) => Some(self.address(&fork.to, request)),
            Request::Start(_) | Request::Resume(_) | Request::Dispatch(_) => {
                request.target().map(|(execution, _)| self.address(execution, request))
            }
            _ => None,
        };
        let mut turn = Turn {
            world: self,
            request,
            ruling,
            driven,
            touched: BTreeSet::new(),
            witnesses: Requirements::NONE,
        };
        turn.judge_outcome(reply)?;
        reply.seen.iter().try_for_each(|seen| turn.observe(seen))?;
        turn.conclude(reply)?;
        Ok(turn.witnesses)
    }

    /// Where a caller's request looks for an execution.
    fn address(&self, execution: &str, request: &Request) -> Address {
        let tenant = request.caller().and_then(|caller| caller.identity.tenant.clone());
        (tenant.filter(|_| self.config.tenant_stores), execution.to_owned())
    }
}

impl Turn<'_> {
    fn observe(&mut self, seen: &Seen) -> Judged {
        let address = (seen.tenant.clone(), seen.execution.clone());
        match &seen.what {
            What::Event { event } => self.observe_event(&address, event),
            What::Effect { step, tool_id, principal } => {
                self.observe_effect(&address, *step, tool_id, principal.as_ref())
            }
            What::Snapshot { snapshot } => self.scan(&address, &[&snapshot.state], "a snapshot"),
            What::Authorize => self.observe_authorize(&address),
            What::Authenticate { principal } => {
                self.observe_caller(principal.as_ref(), "authenticator")
            }
            What::Access { action, workflow_id, principal, owner, parent_owner } => {
                self.observe_started_flow(workflow_id.as_ref())?;
                self.observe_caller(principal.as_ref(), "lifecycle authorizer")?;
                self.observe_owners(&address, *action, [owner.as_ref(), parent_owner.as_ref()])
            }
            What::StoreRefused | What::Other => Ok(()),
        }
    }

    fn witness(&mut self, requirements: impl Into<Requirements>) {
        self.witnesses = self.witnesses.union(requirements.into());
    }

    fn witness_if(&mut self, requirement: Requirement, applies: bool) {
        self.witnesses = self.witnesses.with(requirement, applies);
    }
}

impl Reply {
    /// The error kinds that are answers mean what the outcomes of the same name do.
    fn of_error(error: &Error) -> Self {
        use super::messages::Outcome;
        Self {
            outcome: if matches!(error, Error::Denied(_)) {
                Outcome::Denied
            } else {
                Outcome::Refused
            },
            ..Self::default()
        }
    }

    fn summary(&self) -> String {
        let happenings = self.seen.iter().filter_map(|seen| match &seen.what {
            What::Effect { tool_id, principal, .. } => Some(format!(
                "{} ran {} as {}",
                show(&seen.execution),
                show(tool_id),
                who(principal.as_ref().map(|principal| &principal.identity))
            )),
            What::Event { event }
                if ["EFFECT_DENIED", "QUOTA_EXCEEDED", "EXECUTION_SUSPENDED"]
                    .contains(&event.event_type.as_str()) =>
            {
                Some(format!("{} {}", show(&seen.execution), event.event_type))
            }
            _ => None,
        });
        excerpt(
            &[tenter_engine::text::name_of(&self.outcome)]
                .into_iter()
                .chain(happenings)
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}
