//! Only those whom the policy admits reach an execution, and the policy is told the truth.

use tenter_kernel::Principal;
use tenter_kernel::authority::Action;

use super::super::observation::Question;
use super::prelude::*;
use crate::loom::policy::is_named;
use crate::loom::who;

#[derive(Default)]
pub(crate) struct Access;

impl Checker for Access {
    fn stance(&self, scene: &Scene<'_>) -> Stance {
        let action = match scene.request {
            Request::Start(_) => Action::Start,
            Request::Resume(_) | Request::Dispatch(_) => Action::Resume,
            Request::Cancel(_) => Action::Cancel,
            Request::Query(_) | Request::Subscribe(_) => Action::Query,
            Request::Fork(fork) => return on_a_fork(scene, fork.act_as_owner),
            _ => return Stance::accept(),
        };
        readings::admission(scene, action)
    }

    fn observe(&mut self, scene: &Scene<'_>, observation: &Observation<'_>) -> Judged {
        match observation {
            Observation::AskedAuthenticator { caller } => {
                sees_the_caller(scene, *caller, "authenticator")
            }
            Observation::AskedAccess(question) => {
                let of_the_caller = names_the_started_flow(scene, question).and_then(|_| {
                    sees_the_caller(scene, question.caller, "lifecycle authorizer")
                })?;
                Ok(of_the_caller.union(knows_the_owners(scene, question)?))
            }
            _ => FINE,
        }
    }
}

/// Its three questions may be asked in any order, around the look-up.
fn on_a_fork(scene: &Scene<'_>, as_owner: bool) -> Stance {
    let mut stance = Stance::accept();
    for action in
        [Action::Query, Action::Start].into_iter().chain(as_owner.then_some(Action::ActAsOwner))
    {
        let Stance { must, at_stake } = readings::admission(scene, action);
        let is_its_own_right = action == Action::ActAsOwner && scene.target().is_some();
        match must {
            Must::Accept if is_its_own_right => {
                stance.at_stake = stance.at_stake.with(Rule::ActAsOwner, true)
            }
            Must::Accept => stance.at_stake = stance.at_stake.union(at_stake),
            Must::Either => stance.must = Must::Either,
            _ if is_its_own_right => return Stance::decline(Rule::ActAsOwner),
            _ => {
                let across_tenants =
                    only_if(at_stake.has(Rule::TenantIsolated), Rule::TenantIsolated);
                return Stance::decline(across_tenants.with(Rule::ForkAuthorized, true));
            }
        }
    }
    if stance.must == Must::Either { Stance::either() } else { stance }
}

fn sees_the_caller(scene: &Scene<'_>, shown: Option<&Principal>, gate: &str) -> Judged {
    let [caller, shown] =
        [scene.request.caller(), shown].map(|one| one.map(|one| one.identity.clone()));
    if caller.clone().unwrap_or_default() != shown.clone().unwrap_or_default() {
        let expected = format!("the {gate} sees {}", who(caller.as_ref()));
        return wrong(Rule::CallerToGates, expected, who(shown.as_ref()));
    }
    let owner = readings::owners(scene.history, scene.target()).owner;
    Ok(only_if(owner.is_some() && owner != caller, Rule::CallerToGates))
}

/// A policy on who may start which flow is void if it is asked about another.
fn names_the_started_flow(scene: &Scene<'_>, question: &Question<'_>) -> Judged {
    match (scene.request, question.workflow) {
        (Request::Start(start), Some(shown)) if shown != start.workflow_id => {
            let expected =
                format!("the lifecycle authorizer is asked about {}", show(&start.workflow_id));
            wrong(Rule::CallerToGates, expected, show(shown))
        }
        _ => FINE,
    }
}

fn knows_the_owners(scene: &Scene<'_>, question: &Question<'_>) -> Judged {
    let owners = readings::owners(scene.history, scene.history.find(question.address));
    if question.action == Action::Start || owners.are_unsettled {
        return FINE;
    }
    let mut witnessed = Requirements::NONE;
    for (name, expected, rules, shown) in [
        ("owner", owners.owner, owners.owner_rules, question.owner),
        ("parentOwner", owners.parent_owner, owners.parent_rules, question.parent_owner),
    ] {
        let shown = shown.filter(|_| is_named(shown));
        let is_telling =
            expected.is_some() || rules.has(Rule::UnreadableDenies) || rules.has(Rule::WalkBounded);
        if shown == expected.as_ref() {
            witnessed = if is_telling { witnessed.union(rules) } else { witnessed };
        } else if shown.is_none() && scene.may_fail_to_read() {
            witnessed = witnessed.with(Rule::UnreadableDenies, true);
        } else {
            let violated = rules.with(Rule::UnreadableDenies, scene.may_fail_to_read());
            return wrong(
                violated,
                format!("the authorizer is told {name} {}", show(&expected)),
                show(&shown),
            );
        }
    }
    Ok(witnessed)
}
