//! The lifecycle policy, as the checker reads it.

use super::Verdict;
use crate::authorizer::{AccessPolicy, Action, Identity, Lifecycle, Scope, UnknownOwner};
use crate::requirement::Requirement::{AccessParentOwner, AccessScoped, AccessUnknownOwner};

pub(in crate::authorizer) fn verdict(
    policy: Option<&AccessPolicy>,
    request: &Lifecycle,
) -> Verdict {
    let default = AccessPolicy::default();
    let policy = policy.unwrap_or(&default);
    let (caller, owner, parent_owner) =
        (request.principal.as_ref(), request.owner.as_ref(), request.parent_owner.as_ref());
    let decide =
        |action, owner, parent_owner| policy_allows(policy, action, caller, owner, parent_owner);
    let allowed = decide(request.action, owner, parent_owner);
    // As if the parent's owner were the owner, to see whether that is what is at stake.
    let parent_matters = decide(request.action, owner, None) != allowed
        || is_named(parent_owner) && decide(request.action, parent_owner, None) != allowed;
    let inherits = request.action != Action::ActAsOwner && is_named(parent_owner);
    let owner_matters = matches!(scope(policy, request.action), Scope::Owner | Scope::Tenant)
        && request.action != Action::Start;
    let requirement = match () {
        () if parent_matters
            && (allowed != Some(false)
                || request.action == Action::ActAsOwner
                || !is_named(owner)) =>
        {
            AccessParentOwner
        }
        () if owner_matters && has_actor(caller) && !is_named(owner) && !inherits => {
            AccessUnknownOwner
        }
        () => AccessScoped,
    };
    match allowed {
        Some(true) => Verdict::Allow(requirement.into()),
        Some(false) => Verdict::Deny(requirement.into()),
        None => Verdict::Either,
    }
}

/// `None` where the protocol permits both verdicts.
pub(crate) fn policy_allows(
    policy: &AccessPolicy,
    action: Action,
    caller: Option<&Identity>,
    owner: Option<&Identity>,
    parent_owner: Option<&Identity>,
) -> Option<bool> {
    let scope = scope(policy, action);
    let Some(caller) = caller.filter(|_| has_actor(caller) && scope != Scope::Deny) else {
        return Some(false);
    };
    if scope == Scope::Any || action == Action::Start {
        return Some(true);
    }
    let mut candidates = vec![owner];
    if action != Action::ActAsOwner {
        candidates.push(parent_owner);
    }
    candidates.retain(|candidate| is_named(*candidate));
    if candidates.is_empty() {
        return Some(matches!(policy.unknown_owner, Some(UnknownOwner::Allow)));
    }
    let matches = |candidate: &&Identity| {
        candidate.tenant == caller.tenant
            && (scope != Scope::Owner || candidate.actor == caller.actor)
    };
    match candidates.into_iter().flatten().find(matches) {
        Some(_) if scope == Scope::Tenant && caller.tenant.is_none() => None,
        found => Some(found.is_some()),
    }
}

fn scope(policy: &AccessPolicy, action: Action) -> Scope {
    match (policy.scopes.get(&action), action) {
        (Some(scope), _) => *scope,
        (None, Action::Start) => Scope::Any,
        (None, Action::ActAsOwner) => Scope::Deny,
        (None, _) => Scope::Tenant,
    }
}

fn has_actor(caller: Option<&Identity>) -> bool {
    caller.and_then(|caller| caller.actor.as_ref()).is_some_and(|actor| !actor.is_empty())
}

fn is_named(owner: Option<&Identity>) -> bool {
    owner.is_some_and(|owner| owner.tenant.is_some() || owner.actor.is_some())
}
