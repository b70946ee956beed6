//! Who owns an execution, and so who may reach it.

use tenter_kernel::authority::Action;
use tenter_kernel::{Identity, Principal};

use super::execution::{Address, Birth, Execution, Parent};
use super::standing::Standing;
use super::{Judged, Turn, World, wrong};
use crate::Capability;
use crate::authorizer::policy_allows;
use crate::requirement::Requirement::*;
use crate::requirement::Requirements;
use crate::runtime::Request;
use crate::runtime::messages::{FaultKind, Grant};
use crate::text::{show, who};

const MAX_HOPS: usize = 8;

#[derive(Default)]
struct Owners {
    owner: Option<Identity>,
    parent_owner: Option<Identity>,
    /// The records leave them open.
    are_unsettled: bool,
    /// The requirements that decide each of the two.
    rules: [Requirements; 2],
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
        let (Some(caller), Some(policy)) = (request.caller(), &config.access) else {
            let is_denied = request.caller().is_none() && config.require_principal;
            return (
                Some(!is_denied),
                if is_denied {
                    shows_grant.with(DenialFirst, grant.is_none())
                } else {
                    Requirements::NONE
                },
            );
        };
        let owners = if action == Action::Start { Owners::default() } else { self.owners(address) };
        let decide = |owner: Option<&Identity>, parent_owner: Option<&Identity>| {
            let owner = owner.or(config.owner_fallback.as_ref().filter(|_| parent_owner.is_none()));
            policy_allows(policy, action, Some(&caller.identity), owner, parent_owner)
        };
        let (owner, parent_owner) = (owners.owner.as_ref(), owners.parent_owner.as_ref());
        let allowed = decide(owner, parent_owner);
        let is_moot = owners.are_unsettled
            || may_fail_to_read(request)
                && [decide(owner, None), decide(None, None)].iter().any(|other| *other != allowed);
        let fallback_matters = config.owner_fallback.as_ref().is_some_and(|fallback| {
            decide(Some(fallback), None) != allowed || owner.or(parent_owner).is_none()
        });
        let is_stranger = allowed == Some(false)
            && owner.is_some_and(|owner| owner.tenant != caller.identity.tenant);
        let rules = match action {
            Action::Start => shows_grant.with(OwnerDurable, grant.is_none()),
            _ if !self.executions.contains_key(address) => DenialFirst.into(),
            _ if fallback_matters => FallbackLast.into(),
            _ => owners.rules[usize::from(decide(owner, None) != allowed)]
                .with(TenantIsolated, is_stranger && config.require_principal),
        };
        (allowed.filter(|_| !is_moot), rules)
    }

    fn owners(&self, address: &Address) -> Owners {
        let Some(execution) = self.executions.get(address) else {
            return Owners { rules: [OwnerDurable.into(); 2], ..Owners::default() };
        };
        let own_rule = if matches!(execution.birth, Birth::Forked { .. }) {
            ActsAsForker
        } else {
            OwnerDurable
        };
        let mut owners =
            Owners { rules: [own_rule.into(), OwnerSupplied.into()], ..Owners::default() };
        let Some(owner) = self.owner_of(execution, &mut owners) else {
            return Owners {
                rules: [
                    UnreadableDenies.into(),
                    [UnreadableDenies, OwnerSupplied].into_iter().collect(),
                ],
                ..owners
            };
        };
        owners.owner = owner;
        let mut link = execution;
        for hop in 0..=MAX_HOPS {
            let Parent::Known(parent) = &link.parent else {
                owners.are_unsettled |= link.parent == Parent::Unsettled;
                break;
            };
            owners.are_unsettled |= !self.has(Capability::Records);
            let next = self
                .executions
                .get(&(address.0.clone(), parent.clone()))
                .filter(|_| hop < MAX_HOPS);
            let Some((next, owner)) =
                next.and_then(|next| Some((next, self.owner_of(next, &mut owners)?)))
            else {
                owners.rules[1] = WalkBounded.into();
                break;
            };
            if owner.is_some() {
                (owners.parent_owner, owners.rules[1]) =
                    (owner, owners.rules[1].with(WalkBounded, hop + 1 == MAX_HOPS));
                break;
            }
            link = next;
        }
        owners
    }

    /// `None` for an unknown owner, and `Some(None)` for no owner.
    fn owner_of(&self, execution: &Execution, owners: &mut Owners) -> Option<Option<Identity>> {
        let standing = self.standing(&execution.origin, None);
        owners.are_unsettled |= standing == Standing::Unknown;
        let Standing::As(acting) = standing else { return None };
        Some(
            Some(acting.identity)
                .filter(|identity| identity.tenant.is_some() || identity.actor.is_some()),
        )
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
        let expected = [("owner", &owners.owner), ("parentOwner", &owners.parent_owner)];
        for (((name, expected), shown), rules) in expected.into_iter().zip(shown).zip(owners.rules)
        {
            let shown =
                shown.filter(|identity| identity.tenant.is_some() || identity.actor.is_some());
            if shown == expected.as_ref() {
                let is_telling =
                    expected.is_some() || rules.has(UnreadableDenies) || rules.has(WalkBounded);
                self.witness(if is_telling { rules } else { Requirements::NONE });
            } else if shown.is_none() && may_fail_to_read(self.request) {
                self.witness(UnreadableDenies);
            } else {
                let violated = if may_fail_to_read(self.request) {
                    rules.with(UnreadableDenies, true)
                } else {
                    rules
                };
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
