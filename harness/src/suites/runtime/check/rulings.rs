//! Whether a request must be accepted or turned down, decided before it is sent.

use tenter_kernel::authority::Action;

use super::World;
use super::execution::{Address, Execution, Permit, Status};
use super::standing::{Origin, Standing, names};
use crate::names::is_plain;
use crate::suites::runtime::Requirement::{self, *};
use crate::suites::runtime::messages::{Answer, Base, Claimed, Config, Instruction, Resume};
use crate::suites::runtime::step::is_kernel_event;
use crate::suites::runtime::{Capability, Request, Requirements};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Must {
    Accept,
    /// With `denied`, which tells the caller nothing about the execution.
    Deny,
    /// In any way.
    Decline,
    Either,
}

pub(super) struct Ruling {
    pub must: Must,
    /// What the wrong outcome violates, and the right one is a witness for.
    pub at_stake: Requirements,
    /// For the execution that a start or a fork creates.
    pub origin: Option<Origin>,
    /// For the execution that a resume carries on.
    pub permit: Option<Permit>,
}

impl Ruling {
    fn new(must: Must, at_stake: impl Into<Requirements>) -> Self {
        Self { must, at_stake: at_stake.into(), origin: None, permit: None }
    }

    fn accept() -> Self {
        Self::new(Must::Accept, Requirements::NONE)
    }

    fn either() -> Self {
        Self::new(Must::Either, Requirements::NONE)
    }
}

impl World {
    pub(super) fn rule_on(&self, request: &Request) -> Ruling {
        let Some((execution, _)) = request.target() else {
            return if let Request::Configure(configure) = request {
                rule_on_wiring(&configure.config)
            } else {
                Ruling::accept()
            };
        };
        let address = self.address(execution, request);
        let (mut admitted, mut is_moot) = (Requirements::NONE, false);
        for (action, asks_for_fork) in actions(request) {
            let (allowed, rules) = self.admission(action, &address, request);
            let rules = match action {
                Action::ActAsOwner if self.executions.contains_key(&address) => ActAsOwner.into(),
                _ if asks_for_fork && allowed == Some(false) => Requirements::from(ForkAuthorized)
                    .with(TenantIsolated, rules.has(TenantIsolated)),
                _ => rules,
            };
            match allowed {
                // A fork's three questions may be asked in any order, around the look-up.
                Some(false) if asks_for_fork || is_moot => {
                    return Ruling::new(Must::Decline, rules);
                }
                Some(false) => return Ruling::new(Must::Deny, rules),
                Some(true) => {
                    admitted = admitted.union(rules.without(DenialFirst).without(GrantsNarrow))
                }
                None => is_moot = true,
            }
        }
        let mut ruling = self.rule_on_admitted(request, &address);
        let is_open =
            is_moot || has_unusual_name(request) || self.wakes_the_erased(request, &address);
        if ruling.must == Must::Accept && is_open {
            ruling.must = Must::Either;
        } else if ruling.must == Must::Accept {
            ruling.at_stake = ruling.at_stake.union(admitted);
        }
        ruling
    }

    /// After a shred, a resume may be refused outright, or have its effects denied.
    fn wakes_the_erased(&self, request: &Request, address: &Address) -> bool {
        matches!(request, Request::Resume(_) | Request::Dispatch(_))
            && self.executions.get(address).is_some_and(|execution| {
                self.standing(&execution.origin, None) == Standing::Lost(ShreddedDenies)
            })
    }

    /// An id that the runtime made is no longer unusual once it has been written.
    pub(super) fn may_refuse_a_name(&self, request: &Request) -> bool {
        has_unusual_name(request)
            || request.target().is_some_and(|(execution, _)| {
                !is_plain(execution)
                    && !self.executions.contains_key(&self.address(execution, request))
            })
    }

    fn rule_on_admitted(&self, request: &Request, address: &Address) -> Ruling {
        if matches!(request, Request::Start(_)) {
            return self.rule_on_birth(address, self.origin_for(request.caller(), false), true);
        }
        let Some(execution) = self.executions.get(address) else {
            let is_anothers = self.executions.keys().any(|(_, id)| *id == address.1);
            return Ruling::new(
                Must::Decline,
                Requirements::NONE.with(TenantIsolated, is_anothers),
            );
        };
        match request {
            Request::Fork(fork) => {
                let origin = if fork.act_as_owner {
                    Ok(execution.origin.clone())
                } else {
                    self.origin_for(request.caller(), true)
                };
                let ruling = self.rule_on_birth(
                    &self.address(&fork.to, request),
                    origin,
                    !fork.act_as_owner,
                );
                if execution.is_wild && ruling.must == Must::Accept {
                    Ruling { must: Must::Either, ..ruling }
                } else {
                    ruling
                }
            }
            Request::Query(_) | Request::Subscribe(_) => Ruling::accept(),
            _ if execution.is_wild => Ruling::either(),
            Request::Resume(resume) => self.rule_on_resume(resume, execution),
            Request::Dispatch(_) if execution.position.status != Status::Running => {
                Ruling::either()
            }
            _ if execution.has_ended() => Ruling::either(),
            _ => Ruling::accept(),
        }
    }

    fn rule_on_birth(
        &self,
        address: &Address,
        origin: Result<Origin, Requirement>,
        is_recorded: bool,
    ) -> Ruling {
        let origin = match origin {
            _ if self.executions.contains_key(address) => {
                return Ruling::new(Must::Decline, Requirements::NONE);
            }
            _ if address.1.contains('~') && self.has(Capability::Continuations) => {
                return Ruling::new(Must::Decline, Inherits);
            }
            _ if is_reserved_id(&address.1) && self.has(Capability::ReservedNames) => {
                return Ruling::new(Must::Decline, TrustedOnly);
            }
            Err(requirement) if self.has(Capability::Records) => {
                return Ruling::new(Must::Decline, requirement);
            }
            other => other.unwrap_or(Origin::Unknown),
        };
        // A fork as the owner records nothing new, so it has nothing to refuse.
        if is_recorded
            && matches!(origin, Origin::Named { digest: Some(_), .. })
            && matches!(self.standing(&origin, None), Standing::Lost(_))
        {
            return Ruling::new(Must::Decline, UnrestorableStart);
        }
        Ruling { origin: Some(origin), ..Ruling::accept() }
    }

    fn rule_on_resume(&self, resume: &Resume, execution: &Execution) -> Ruling {
        let permitted = |ruling: Ruling, approver| Ruling {
            permit: Some(Permit { approver, is_recorded: false }),
            ..ruling
        };
        let event = resume.answer.as_ref().map(|answer| answer.event.as_str());
        let is_kernel_event = event.is_some_and(is_kernel_event);
        let misdirected = if is_kernel_event { NoKernelEvents } else { ApprovalBound };
        let gate = match &execution.position.status {
            Status::AtGate(gate) => gate,
            Status::Failed if resume.migration.is_some() && event.is_none() => {
                return permitted(Ruling::new(Must::Accept, Requirements::NONE), None);
            }
            Status::Failed if resume.migration.is_some() && !is_kernel_event => {
                return permitted(Ruling::either(), None);
            }
            Status::AtTimer(_)
                if event == Some("TIMER_FIRED") && !self.config.require_principal =>
            {
                return permitted(Ruling::either(), None);
            }
            _ => return Ruling::new(Must::Decline, misdirected),
        };
        let is_guarded = self.config.guarded.iter().flatten().any(|name| name == gate);
        let Some(Answer { credential, .. }) =
            resume.answer.as_ref().filter(|answer| answer.event == *gate)
        else {
            let is_forgery = is_guarded
                && resume
                    .answer
                    .as_ref()
                    .is_none_or(|answer| is_kernel_event || answer.credential.is_none());
            return Ruling::new(
                Must::Decline,
                Requirements::from(misdirected).with(ApprovalForgedRefused, is_forgery),
            );
        };
        if !is_guarded {
            return permitted(
                Ruling::new(
                    Must::Accept,
                    Requirements::NONE.with(UnwiredUnchanged, self.config.guarded.is_none()),
                ),
                None,
            );
        }
        match credential.as_ref().filter(|credential| credential.verdict == Claimed::Verified) {
            None => Ruling::new(Must::Decline, ApprovalForgedRefused),
            Some(credential)
                if credential.execution.as_ref().is_some_and(|id| *id != resume.execution) =>
            {
                Ruling::new(Must::Decline, ApprovalBound)
            }
            Some(credential)
                if credential.step.is_some_and(|step| step != execution.position.step) =>
            {
                Ruling::new(Must::Decline, ApprovalBound)
            }
            Some(credential) => permitted(Ruling::accept(), Some(credential.actor.clone())),
        }
    }
}

/// Whoever picks a child's id before its spawn is taken for that child.
fn is_reserved_id(execution: &str) -> bool {
    execution.is_empty() || execution.starts_with("__loom_") || execution.contains("::")
}

fn rule_on_wiring(config: &Config) -> Ruling {
    let has_unusual_tenant =
        config.rules.iter().flat_map(|rule| &rule.tenant).any(|tenant| !is_plain(tenant));
    if let Some(instruction) = config.flows.values().flatten().find(|one| one.has_reserved_name()) {
        let is_gate = matches!(instruction, Instruction::Gate(_));
        return Ruling::new(Must::Decline, if is_gate { NoKernelEvents } else { TrustedOnly });
    }
    match config.authorizer {
        Base::None if config.delegation => Ruling::new(Must::Decline, BaseRequired),
        _ if (config.strict || config.compliance) && !config.crypto && config.codecs.is_empty() => {
            Ruling::new(Must::Decline, RecordStrict)
        }
        Base::None => Ruling::either(),
        _ if has_unusual_tenant => Ruling::either(),
        _ => Ruling::accept(),
    }
}

/// The lifecycle questions that a request raises, and whether it is a fork that asks.
fn actions(request: &Request) -> Vec<(Action, bool)> {
    match request {
        Request::Start(_) => vec![(Action::Start, false)],
        Request::Resume(_) | Request::Dispatch(_) => vec![(Action::Resume, false)],
        Request::Cancel(_) => vec![(Action::Cancel, false)],
        Request::Fork(fork) => [Action::Query, Action::Start]
            .into_iter()
            .chain(fork.act_as_owner.then_some(Action::ActAsOwner))
            .map(|action| (action, true))
            .collect(),
        _ => vec![(Action::Query, false)],
    }
}

/// The ids that a runtime makes itself are no more unusual than the one that they come from.
fn has_unusual_name(request: &Request) -> bool {
    let chosen = match request {
        Request::Start(start) => Some(start.execution.as_str()),
        Request::Fork(fork) => Some(fork.to.as_str()),
        _ => request.target().and_then(|(execution, _)| execution.split([':', '~']).next()),
    };
    let mut all = request
        .caller()
        .into_iter()
        .flat_map(|caller| names(&caller.identity))
        .map(String::as_str)
        .chain(chosen);
    !all.all(is_plain)
}
