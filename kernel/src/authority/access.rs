//! Who may start, resume, cancel and query an execution (ADR 0111, D5).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Identity, Principal};

/// Decides lifecycle actions.
pub trait LifecycleAuthorizer: Send + Sync {
    /// Whether the caller may go on.
    fn allows(&self, request: &AccessRequest<'_>) -> bool;
}

/// A caller's action on an execution.
#[derive(Clone, Copy, Debug)]
pub struct AccessRequest<'a> {
    /// What the caller wants.
    pub action: Action,
    /// The execution, which need not exist.
    pub execution_id: &'a str,
    /// Its flow; empty if that is not known.
    pub workflow_id: &'a str,
    /// The caller.
    pub principal: Option<&'a Principal>,
    /// The recorded owner.
    pub owner: Option<&'a Identity>,
    /// The nearest ancestor's owner.
    pub parent_owner: Option<&'a Identity>,
}

/// A lifecycle action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Action {
    /// Begin an execution.
    Start,
    /// Answer a gate, migrate, restore or dispatch.
    Resume,
    /// End an execution early.
    Cancel,
    /// Read or subscribe.
    Query,
    /// Fork with the owner's authority.
    ActAsOwner,
}

/// Who may take an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    /// The owner's actor, in the owner's tenant.
    Owner,
    /// Any actor in the owner's tenant.
    Tenant,
    /// Any actor.
    Any,
    /// Nobody.
    Deny,
}

/// What happens to an execution without a known owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum UnknownOwner {
    /// Nobody reaches it.
    Deny,
    /// Any actor reaches it.
    Allow,
}

/// The standard lifecycle policy. The default is `start` any, `actAsOwner` deny, the rest tenant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AccessPolicy {
    /// Overrides of the default scopes.
    #[serde(default)]
    pub scopes: BTreeMap<Action, Scope>,
    /// Denies if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_owner: Option<UnknownOwner>,
}

impl AccessPolicy {
    /// Decides as [`LifecycleAuthorizer::allows`] does, but asks `look_up` for the owner when the
    /// request has neither an owner nor a parent's owner.
    pub fn allows_with(
        &self,
        request: &AccessRequest<'_>,
        look_up: impl FnOnce() -> Option<Identity>,
    ) -> bool {
        if request.owner.is_some() || request.parent_owner.is_some() {
            return self.allows(request);
        }
        self.allows(&AccessRequest { owner: look_up().as_ref(), ..*request })
    }

    fn scope(&self, action: Action) -> Scope {
        self.scopes.get(&action).copied().unwrap_or(match action {
            Action::Start => Scope::Any,
            Action::Resume | Action::Cancel | Action::Query => Scope::Tenant,
            Action::ActAsOwner => Scope::Deny,
        })
    }
}

impl LifecycleAuthorizer for AccessPolicy {
    fn allows(&self, request: &AccessRequest<'_>) -> bool {
        let Some(caller) = request.principal.map(|principal| &principal.identity) else {
            return false;
        };
        let scope = self.scope(request.action);
        if caller.actor.as_deref().is_none_or(str::is_empty) || scope == Scope::Deny {
            return false;
        }
        if request.action == Action::Start || scope == Scope::Any {
            return true;
        }
        let inherited = request.parent_owner.filter(|_| request.action != Action::ActAsOwner);
        let mut owners =
            request.owner.into_iter().chain(inherited).filter(|owner| owner.can_own()).peekable();
        if owners.peek().is_none() {
            return self.unknown_owner == Some(UnknownOwner::Allow);
        }
        owners.any(|owner| {
            owner.tenant == caller.tenant && (scope == Scope::Tenant || owner.actor == caller.actor)
        })
    }
}

impl Identity {
    pub(crate) fn can_own(&self) -> bool {
        self.tenant.is_some() || self.actor.is_some()
    }
}
