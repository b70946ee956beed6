//! Whether the wired policy lets the request's caller take an action.

use tenter_kernel::Identity;
use tenter_kernel::authority::Action;

use super::super::observation::Scene;
use super::super::verdict::{Must, Stance, only_if};
use super::owners::{Owners, owners};
use crate::loom::policy::policy_allows;
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::messages::Grant;
use crate::suites::runtime::{Capability, Request, Requirements};

pub(crate) fn admission(scene: &Scene<'_>, action: Action) -> Stance {
    let config = scene.config();
    let grant = if let Request::Start(start) = scene.request { start.grant } else { None };
    let of_a_grant = only_if(grant.is_some(), GrantsNarrow);
    let (caller, policy) = match (scene.request.caller(), &config.access) {
        _ if grant == Some(Grant::System) && config.require_principal => return Stance::accept(),
        (None, _) if config.require_principal => {
            return Stance::new(Must::DenyFirst, of_a_grant.with(DenialFirst, grant.is_none()));
        }
        (Some(caller), Some(policy)) => (&caller.identity, policy),
        _ => return Stance::accept(),
    };
    let denial = if scene.has(Capability::Hardened) { Must::DenyFirst } else { Must::Deny };
    if action == Action::Start {
        let is_allowed = policy_allows(policy, action, Some(caller), None, None) == Some(true);
        return if is_allowed { Stance::accept() } else { Stance::new(denial, of_a_grant) };
    }
    let decide = |owner: Option<&Identity>, parent_owner: Option<&Identity>| {
        let fallback = config.owner_fallback.as_ref().filter(|_| parent_owner.is_none());
        policy_allows(policy, action, Some(caller), owner.or(fallback), parent_owner)
    };
    let owners = owners(scene.history, scene.target());
    let (owner, parent_owner) = (owners.owner.as_ref(), owners.parent_owner.as_ref());
    let allowed = decide(owner, parent_owner);
    let matters = Matters {
        parent: decide(owner, None) != allowed,
        any_owner: decide(None, None) != allowed,
        fallback: config.owner_fallback.as_ref().is_some_and(|fallback| {
            decide(Some(fallback), None) != allowed || owner.or(parent_owner).is_none()
        }),
    };
    let is_foreign = owner.is_some_and(|owner| owner.tenant != caller.tenant);
    let rules = deciding(scene, &owners, &matters);
    match allowed {
        _ if owners.are_unsettled => Stance::either(),
        _ if scene.may_fail_to_read() && (matters.parent || matters.any_owner) => Stance::either(),
        None => Stance::either(),
        // To be let in shows that the owner is known only if a stranger would not be.
        Some(true) if !matters.any_owner => {
            Stance::new(Must::Accept, rules.without(DenialFirst).without(OwnerDurable))
        }
        Some(true) => Stance::new(Must::Accept, rules),
        Some(false) => {
            let keeps_tenants_apart = is_foreign && config.require_principal && !matters.fallback;
            Stance::new(denial, rules.with(TenantIsolated, keeps_tenants_apart))
        }
    }
}

/// What the verdict would change without.
struct Matters {
    parent: bool,
    any_owner: bool,
    fallback: bool,
}

fn deciding(scene: &Scene<'_>, owners: &Owners, matters: &Matters) -> Requirements {
    if scene.target().is_none() {
        DenialFirst.into()
    } else if matters.fallback {
        FallbackLast.into()
    } else if matters.parent {
        owners.parent_rules
    } else {
        owners.owner_rules
    }
}
