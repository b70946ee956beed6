//! A request that cannot be done is turned down: a missing execution, a taken or reserved id, a
//! wiring that would look safe and not be.

use super::prelude::*;
use crate::names::is_plain;
use crate::suites::runtime::messages::{Base, Config};

#[derive(Default)]
pub(crate) struct Requests;

impl Checker for Requests {
    fn stance(&self, scene: &Scene<'_>) -> Stance {
        let Some(address) = scene.history.target_of(scene.request) else {
            let Request::Configure(configure) = scene.request else { return Stance::accept() };
            return on_wiring(&configure.config);
        };
        let stance = match (scene.request, scene.target()) {
            (Request::Start(start), _) => on_a_new_id(scene, &start.execution),
            (_, None) => {
                let is_anothers = scene.history.namesakes(&address).next().is_some();
                Stance::decline(only_if(is_anothers, Rule::TenantIsolated))
            }
            (Request::Fork(fork), _) => on_a_new_id(scene, &fork.to),
            (Request::Dispatch(_), Some(run)) => {
                Stance::either_if(run.is_wild || run.position.status != Status::Running)
            }
            (Request::Cancel(_), Some(run)) => {
                Stance::either_if(run.is_wild || run.position.has_ended())
            }
            _ => Stance::accept(),
        };
        let is_open = stance.must == Must::Accept && readings::has_unusual_name(scene.request);
        if is_open { Stance::either() } else { stance }
    }

    fn observe(&mut self, _: &Scene<'_>, _: &Observation<'_>) -> Judged {
        FINE
    }
}

/// Whoever picks a child's or a successor's id before it is used is taken for that execution.
fn on_a_new_id(scene: &Scene<'_>, id: &str) -> Stance {
    let is_reserved = id.is_empty() || id.starts_with("__loom_") || id.contains("::");
    if scene.history.find(&scene.history.address(id, scene.request)).is_some() {
        Stance::decline(Requirements::NONE)
    } else if id.contains('~') && scene.has(Capability::Continuations) {
        Stance::decline(Rule::Inherits)
    } else if is_reserved && scene.has(Capability::ReservedNames) {
        Stance::decline(Rule::TrustedOnly)
    } else {
        Stance::accept()
    }
}

fn on_wiring(config: &Config) -> Stance {
    let instructions = || config.flows.values().flatten();
    let writes_plain_names = !config.crypto && config.codecs.is_empty();
    match instructions().find(|instruction| instruction.has_reserved_name()) {
        Some(Instruction::Gate(_)) => Stance::decline(Rule::NoKernelEvents),
        Some(_) => Stance::decline(Rule::TrustedOnly),
        None if config.authorizer == Base::None && config.delegation => {
            Stance::decline(Rule::BaseRequired)
        }
        None if (config.strict || config.compliance) && writes_plain_names => {
            Stance::decline(Rule::RecordStrict)
        }
        None => {
            let tenants = config.rules.iter().flat_map(|rule| &rule.tenant);
            let grants = config.grants.values().flatten();
            let is_unusual = !tenants.chain(grants).all(|name| is_plain(name))
                || instructions().any(Instruction::has_a_colon);
            Stance::either_if(is_unusual || config.authorizer == Base::None)
        }
    }
}
