//! Who owns an execution, and so who may reach it.

use tenter_engine::text::show;
use tenter_kernel::authority::Action;
use tenter_kernel::{Identity, Principal};

use super::execution::{Address, Birth, Execution, Parent};
use super::standing::Standing;
use super::{Judged, Turn, World, wrong};
use crate::loom::policy::{is_named, policy_allows};
use crate::loom::who;
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::messages::{FaultKind, Grant};
use crate::suites::runtime::{Capability, Request, Requirements};

const MAX_HOPS: usize = 8;

#[derive(Default)]
struct Owners {
    owner: Option<Identity>,
    parent_owner: Option<Identity>,
    /// The records leave them open.
    are_unsettled: bool,
    /// The requirements that decide each of the two.
    owner_rules: Requirements,
    parent_rules: Requirements,
}

/// What an execution's own record says of its owner.
enum Ownership {
    Named(Identity),
    Nobody,
    /// The record is shredded, damaged or beyond what is wired.
    Unreadable,
    /// It descends from a log that follows no flow.
    Unsettled,
}

impl World {
    /// Whether the caller may take the action, if that is settled, and by which requirements.
    pub(super) fn admission(
        &self,
        action: Action,
        address: &Address,
        request: &Request,
    ) -> (Option<bool>, Requirements) {
        let config = &self.config;
        let grant = if let Request::Start(start) = request { start.grant } else { None };
        let shows_grant = Requirements::NONE.with(GrantsNarrow, grant.is_some());
        if grant == Some(Grant::System) && config.require_principal {
            return (Some(true), Requirements::NONE);
        }
        if request.caller().is_none() && config.require_principal {
            return (Some(false), shows_grant.with(DenialFirst, grant.is_none()));
        }
        let (Some(caller), Some(policy)) = (request.caller(), &config.access) else {
            return (Some(true), Requirements::NONE);
        };
        let owners = if action == Action::Start { Owners::default() } else { self.owners(address) };
        let decide = |owner: Option<&Identity>, parent_owner: Option<&Identity>| {
            let owner = owner.or(config.owner_fallback.as_ref().filter(|_| parent_owner.is_none()));
            policy_allows(policy, action, Some(&caller.identity), owner, parent_owner)
        };
        let (owner, parent_owner) = (owners.owner.as_ref(), owners.parent_owner.as_ref());
        let allowed = decide(owner, parent_owner);
        let parent_matters = decide(owner, None) != allowed;
        let a_failed_read_matters = parent_matters || decide(None, None) != allowed;
        let is_moot = owners.are_unsettled || may_fail_to_read(request) && a_failed_read_matters;
        let fallback_matters = config.owner_fallback.as_ref().is_some_and(|fallback| {
            decide(Some(fallback), None) != allowed || owner.or(parent_owner).is_none()
        });
        let is_foreign = owner.is_some_and(|owner| owner.tenant != caller.identity.tenant);
        let keeps_tenants_apart = allowed == Some(false) && is_foreign && config.require_principal;
        let deciding = if parent_matters { owners.parent_rules } else { owners.owner_rules };
        let rules = match action {
            Action::Start => shows_grant.with(OwnerDurable, grant.is_none()),
            _ if !self.executions.contains_key(address) => DenialFirst.into(),
            _ if fallback_matters => FallbackLast.into(),
            _ => deciding.with(TenantIsolated, keeps_tenants_apart),
        };
        (allowed.filter(|_| !is_moot), rules)
    }

    fn owners(&self, address: &Address) -> Owners {
        let Some(execution) = self.executions.get(address) else {
            let rules = OwnerDurable.into();
            return Owners { owner_rules: rules, parent_rules: rules, ..Owners::default() };
        };
        let owner = match self.ownership(execution) {
            Ownership::Named(owner) => Some(owner),
            Ownership::Nobody => None,
            unknown => {
                return Owners {
                    are_unsettled: matches!(unknown, Ownership::Unsettled),
                    owner_rules: UnreadableDenies.into(),
                    parent_rules: Requirements::of(&[UnreadableDenies, OwnerSupplied]),
                    ..Owners::default()
                };
            }
        };
        let is_fork = matches!(execution.birth, Birth::Forked { .. });
        let owner_rules = if is_fork { ActsAsForker } else { OwnerDurable }.into();
        Owners { owner, owner_rules, ..self.walk_to_an_owner(address, execution) }
    }

    /// The nearest ancestor with an owner, and what decides it.
    fn walk_to_an_owner(&self, (tenant, _): &Address, execution: &Execution) -> Owners {
        let mut found = Owners { parent_rules: OwnerSupplied.into(), ..Owners::default() };
        let mut link = execution;
        for hop in 1.. {
            let Parent::Known(parent) = &link.parent else {
                found.are_unsettled |= link.parent == Parent::Unsettled;
                break;
            };
            found.are_unsettled |= !self.has(Capability::Records);
            let next = self.executions.get(&(tenant.clone(), parent.clone()));
            let Some(next) = next.filter(|_| hop <= MAX_HOPS) else {
                found.parent_rules = WalkBounded.into();
                break;
            };
            match self.ownership(next) {
                Ownership::Nobody => link = next,
                Ownership::Named(owner) => {
                    found.parent_owner = Some(owner);
                    found.parent_rules = found.parent_rules.with(WalkBounded, hop == MAX_HOPS);
                    break;
                }
                unknown => {
                    found.are_unsettled |= matches!(unknown, Ownership::Unsettled);
                    found.parent_rules = WalkBounded.into();
                    break;
                }
            }
        }
        found
    }

    fn ownership(&self, execution: &Execution) -> Ownership {
        match self.standing(&execution.origin, None) {
            Standing::As(acting) if is_named(Some(&acting.identity)) => {
                Ownership::Named(acting.identity)
            }
            Standing::As(_) => Ownership::Nobody,
            Standing::Lost(_) => Ownership::Unreadable,
            Standing::Unknown => Ownership::Unsettled,
        }
    }
}

pub(super) fn may_fail_to_read(request: &Request) -> bool {
    request.fault().is_some_and(|fault| fault.kind == FaultKind::ReadFails)
}

impl Turn<'_> {
    pub(super) fn observe_caller(&mut self, shown: Option<&Principal>, gate: &str) -> Judged {
        let identity =
            |principal: Option<&Principal>| principal.map(|principal| principal.identity.clone());
        let (caller, shown) = (identity(self.request.caller()), identity(shown));
        if caller.clone().unwrap_or_default() != shown.clone().unwrap_or_default() {
            return wrong(
                CallerToGates,
                format!("the {gate} sees {}", who(caller.as_ref())),
                who(shown.as_ref()),
            );
        }
        let target = self
            .request
            .target()
            .map(|(execution, _)| self.world.owners(&self.world.address(execution, self.request)));
        self.witness_if(
            CallerToGates,
            target.is_some_and(|owners| owners.owner.is_some() && owners.owner != caller),
        );
        Ok(())
    }

    /// A policy on who may start which flow is void if it is asked about another.
    pub(super) fn observe_started_flow(&self, shown: Option<&String>) -> Judged {
        match (self.request, shown) {
            (Request::Start(start), Some(shown)) if *shown != start.workflow_id => wrong(
                CallerToGates,
                format!("the lifecycle authorizer is asked about {}", show(&start.workflow_id)),
                show(shown),
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn observe_owners(
        &mut self,
        address: &Address,
        action: Action,
        shown: [Option<&Identity>; 2],
    ) -> Judged {
        let owners = self.world.owners(address);
        if action == Action::Start || owners.are_unsettled {
            return Ok(());
        }
        let expected = [
            ("owner", &owners.owner, owners.owner_rules),
            ("parentOwner", &owners.parent_owner, owners.parent_rules),
        ];
        for ((name, expected, rules), shown) in expected.into_iter().zip(shown) {
            let shown = shown.filter(|_| is_named(shown));
            if shown == expected.as_ref() {
                let is_telling =
                    expected.is_some() || rules.has(UnreadableDenies) || rules.has(WalkBounded);
                self.witness(if is_telling { rules } else { Requirements::NONE });
            } else if shown.is_none() && may_fail_to_read(self.request) {
                self.witness(UnreadableDenies);
            } else {
                let violated = rules.with(UnreadableDenies, may_fail_to_read(self.request));
                return wrong(
                    violated,
                    format!("the authorizer is told {name} {}", show(expected)),
                    show(&shown),
                );
            }
        }
        Ok(())
    }
}
