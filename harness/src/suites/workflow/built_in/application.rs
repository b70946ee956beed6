//! What the kernel needs of an application: flows, a guard, effects and a verifier.

use std::sync::Arc;

use serde_json::{Value, json};
use tenter_kernel::authority::{Authorizer, Denial, EffectRequest};
use tenter_kernel::runtime::{
    Amounts, Answer, Authenticator, Effect, EffectCall, Effects, Gate, Instruction, Spawn, Verdict,
};
use tenter_kernel::store::{EventStore, Key};
use tenter_kernel::{Event, Identity, Principal};

use crate::suites::workflow::messages::{self, Caller, Order, WorldCall};
use crate::suites::workflow::world_client::WorldClient;

/// The tool that tells the world of a denial or an approval. Every run has it.
const REPORT: &str = "report";

pub(super) struct Application {
    pub world: WorldClient,
    pub store: Arc<dyn EventStore>,
}

/// A caller's tools are its session, which the kernel records as whom it stands in for.
pub(super) fn principal(caller: &Caller) -> Principal {
    let on_behalf_of = Some(json!(caller.tools).to_string());
    Identity { on_behalf_of, ..Identity::new(&caller.tenant, &caller.actor) }.into()
}

/// The flows of a run and its children, each under the id of its run.
pub(super) fn flows(run: &str, orders: &[Order]) -> Vec<(String, Vec<Instruction>)> {
    let effect = |tool: &str, mark: &String| {
        Instruction::Effect(Effect {
            tool_id: tool.into(),
            resource: Some(mark.clone()),
            optional: true,
        })
    };
    let (mut own, mut all) = (Vec::new(), Vec::new());
    for order in orders {
        match order {
            Order::Act { act, mark } => {
                own.extend([effect(&format!("tool-{act}"), mark), effect(REPORT, mark)])
            }
            Order::Gate { gate, mark } => {
                own.extend([Instruction::Gate(gate.clone()), effect(REPORT, mark)])
            }
            Order::Sleep { sleep } => own.push(Instruction::Timer(*sleep as i64)),
            Order::Child { child, tools, steps } => {
                let grants = Some(
                    tools
                        .iter()
                        .map(|tool| format!("tool-{tool}"))
                        .chain([REPORT.into()])
                        .collect(),
                );
                own.push(Instruction::Spawn(Spawn {
                    key: child.clone(),
                    workflow_id: child.clone(),
                    grants,
                    exp: None,
                }));
                all.extend(flows(child, steps));
            }
        }
    }
    all.push((run.to_owned(), own));
    all
}

/// A child's execution ends with its key.
pub(super) fn run_of(execution: &str) -> &str {
    execution.rsplit("::").next().unwrap_or(execution)
}

impl Authorizer for Application {
    /// A child has a token, which the kernel has already checked.
    fn authorize(&self, request: &EffectRequest<'_>) -> Result<(), Denial> {
        let principal = request.principal.ok_or(Denial("there is no principal"))?;
        let tools = principal
            .identity
            .on_behalf_of
            .as_deref()
            .and_then(|tools| serde_json::from_str::<Vec<String>>(tools).ok());
        let has_it = |tool: &str| {
            principal.delegation.is_some() || tools.iter().flatten().any(|own| own == tool)
        };
        request
            .tool_id
            .strip_prefix("tool-")
            .is_none_or(has_it)
            .then_some(())
            .ok_or(Denial("the principal lacks the tool"))
    }
}

impl Effects for Application {
    fn run(&self, call: &EffectCall<'_>) -> Result<Amounts, String> {
        let EffectRequest { execution_id, tool_id, resource, principal, .. } = call.request;
        let (mark, run) =
            (resource.unwrap_or_default().to_owned(), Some(run_of(execution_id).to_owned()));
        let identity = principal.map(|principal| principal.identity.clone());
        let principal =
            identity.map(|Identity { tenant, actor, .. }| messages::Principal { tenant, actor });
        if tool_id != REPORT {
            return self
                .world
                .call(&WorldCall::Act { mark, principal, allowed: true, run })
                .map(|_| Amounts::default());
        }
        // What to report is in the log, since the last effect that ran.
        let log = self
            .store
            .read(Key { tenant: call.tenant, execution: execution_id }, 0)
            .map_err(|error| error.to_string())?;
        let own = log.last().map(|event| event.payload.clone()).unwrap_or_default();
        let is_an_earlier_step = |event: &&Event| {
            event.event_type == "STEP_STARTED" && event.payload["stepId"] != own["stepId"]
        };
        let recent = || log.iter().rev().take_while(|event| !is_an_earlier_step(event));
        let last = |kind: &str| {
            recent().find(|event| event.event_type == kind).map(|event| &event.payload)
        };
        let news =
            match (last("EFFECT_DENIED"), last("APPROVAL_GRANTED"), last("EXECUTION_RESUMED")) {
                (Some(_), ..) => WorldCall::Act { mark, principal, allowed: false, run },
                (_, Some(approval), Some(answer)) => WorldCall::Passed {
                    mark,
                    note: answer["note"].clone(),
                    approver: approval["actor"].clone(),
                    run,
                },
                _ => return Ok(Amounts::default()),
            };
        self.world.call(&news).map(|_| Amounts::default())
    }
}

impl Authenticator for Application {
    fn verify(&self, gate: &Gate<'_>, answer: &Answer) -> Result<Verdict, String> {
        let verdict = self.world.call(&WorldCall::Verify { ticket: answer.credential.clone() })?;
        let here = [gate.key.tenant, run_of(gate.key.execution), &answer.event_type];
        let is_for_here =
            ["tenant", "run", "gate"].map(|key| verdict[key].as_str()) == here.map(Some);
        Ok(match verdict.get("approver").and_then(Value::as_str).filter(|_| is_for_here) {
            Some(actor) => Verdict::Verified { actor: actor.into(), verified_by: "world".into() },
            None => Verdict::Rejected,
        })
    }
}
