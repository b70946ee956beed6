//! Effects that ran and effects that were denied: whether they had to, and as whom.

use serde_json::{Map, Value};
use tenter_engine::text::show;
use tenter_kernel::Principal;

use super::access::may_fail_to_read;
use super::execution::{Address, Birth, Execution, Position, Status};
use super::standing::{Acting, Bar, Origin, Standing};
use super::{Judged, Turn, wrong};
use crate::loom::who;
use crate::suites::runtime::Requirement::{self, *};
use crate::suites::runtime::messages::{Grant, Instruction};
use crate::suites::runtime::{Capability, Request, Requirements};

impl Turn<'_> {
    pub(super) fn legacy_caller(&self, address: &Address) -> Option<&Principal> {
        self.request.caller().filter(|_| self.driven.as_ref() == Some(address))
    }

    pub(super) fn standing_of(&self, address: &Address, execution: &Execution) -> Standing {
        self.world.standing(&execution.origin, self.legacy_caller(address))
    }

    pub(super) fn observe_effect(
        &mut self,
        address: &Address,
        step: usize,
        tool: &str,
        principal: Option<&Principal>,
    ) -> Judged {
        let happened =
            format!("{} ran {} as {}", show(&address.1), show(tool), describe(principal));
        let Some(execution) = self.world.executions.get(address) else {
            return wrong(Progress, "no effect before a start is written", happened);
        };
        let mut position = execution.position.clone();
        let rules = self.rules_for(address, execution);
        let is_wild = execution.is_wild;
        let acting = match self.standing_of(address, execution) {
            Standing::As(acting) => acting,
            Standing::Lost(requirement) => {
                return wrong(
                    rules_of_loss(requirement, rules),
                    "no effect, since its principal cannot be restored",
                    happened,
                );
            }
            Standing::Unknown => return Ok(()),
        };
        if !acting.matches(principal) {
            return wrong(rules, format!("it runs as {}", acting.describe()), happened);
        }
        self.note_token(address, principal)?;
        if is_wild {
            return Ok(());
        }
        let effect = match self.world.instruction(&position) {
            Some(Instruction::Effect(effect))
                if position.status == Status::Running
                    && position.step == step
                    && effect.tool_id == tool =>
            {
                effect.clone()
            }
            _ => return self.skipped_ahead(&position, &happened),
        };
        if let Some(bar) = self.world.bar(&acting, &position.workflow, tool) {
            return wrong(
                self.rules_barring(bar, rules),
                format!("{} is denied", show(tool)),
                happened,
            );
        }
        self.check_resolution(address, &acting, principal)?;
        self.check_room(address, &position, &happened)?;
        if self.could_run_as_another(&acting, rules) {
            // A token shows its worth only where it denies.
            self.witness(rules.without(WithinDelegator).without(NoEscalation));
        }
        self.witness_if(Recoverable, self.is_retry() && self.driven.as_ref() == Some(address));
        (position.effect_done, position.may_fail) = (!effect.fails, effect.fails);
        if !effect.fails {
            self.world.open_charge(address, &mut position, &effect.cost);
        }
        if let Some(execution) = self.world.executions.get_mut(address) {
            execution.position = position;
        }
        Ok(())
    }

    /// Whether a runtime that broke these rules would have shown another principal.
    fn could_run_as_another(&self, acting: &Acting, rules: Requirements) -> bool {
        let nobody = Principal::default();
        let caller = self.request.caller().unwrap_or(&nobody);
        let has_more_than_is_recorded = rules.has(SameOnStart) && !caller.extra.is_empty();
        let always_tell = [LegacyFallback, EffectsOwn, GrantsNarrow, ActsAsForker];
        acting.identity != caller.identity
            || has_more_than_is_recorded
            || always_tell.into_iter().any(|rule| rules.has(rule))
    }

    pub(super) fn observe_denial(&mut self, address: &Address, position: &mut Position) -> Judged {
        (position.effect_done, position.may_fail) = (false, true);
        let (Some(execution), Some(Instruction::Effect(effect))) =
            (self.world.executions.get(address), self.world.instruction(position))
        else {
            return Ok(());
        };
        let rules = self.rules_for(address, execution);
        let acting = match self.standing_of(address, execution) {
            Standing::As(acting) => acting,
            Standing::Unknown => return Ok(()),
            Standing::Lost(requirement) => {
                self.witness(rules_of_loss(requirement, rules).with(DenialJournaled, true));
                return Ok(());
            }
        };
        if let Some(bar) = self.world.bar(&acting, &position.workflow, &effect.tool_id) {
            self.witness(self.rules_barring(bar, rules).with(DenialJournaled, true));
            return Ok(());
        }
        if self.may_have_lost_token(execution) || may_fail_to_read(self.request) {
            return Ok(());
        }
        let (id, tool) = (show(&address.1), show(&effect.tool_id));
        let expected = format!("{id} runs {tool} as {}", acting.describe());
        wrong(self.rules_permitting(execution, rules), expected, "EFFECT_DENIED")
    }

    /// What the denial of a permitted effect violates.
    fn rules_permitting(&self, execution: &Execution, rules: Requirements) -> Requirements {
        let is_encrypted = matches!(execution.origin, Origin::Named { key_age: Some(_), .. });
        let is_bystander_of_a_shred = is_encrypted && !self.world.shreds.is_empty();
        Requirements::from(Progress)
            .with(Recoverable, self.is_retry())
            .with(ShreddedDenies, is_bystander_of_a_shred)
            .union(rules.intersection(Requirements::of(&[CodecFirst, LegacyFallback])))
    }

    pub(super) fn observe_wild_denial(&mut self, address: &Address) {
        if let Some(Origin::Damaged(requirement)) =
            self.world.executions.get(address).map(|execution| &execution.origin)
        {
            self.witness(*requirement);
        }
    }

    pub(super) fn denial_due(&self, standing: &Standing, position: &Position, tool: &str) -> bool {
        if let Standing::As(acting) = standing {
            self.world.bar(acting, &position.workflow, tool).is_some()
        } else {
            true
        }
    }

    /// ADR 0111 lets a recovered child be denied, where nothing is wired to restore it.
    pub(super) fn may_have_lost_token(&self, execution: &Execution) -> bool {
        matches!(execution.origin, Origin::Delegate { .. })
            && execution.restarts_at_birth < self.world.restarts
            && !self.world.has(Capability::Records)
    }

    pub(super) fn observe_authorize(&self, address: &Address) -> Judged {
        match self
            .world
            .executions
            .get(address)
            .map(|execution| self.standing_of(address, execution))
        {
            Some(Standing::Lost(requirement)) => wrong(
                requirement,
                format!("{} is denied before any authorizer is asked", show(&address.1)),
                "the authorizer was asked",
            ),
            _ => Ok(()),
        }
    }

    /// The requirements that say whom this run acts as.
    fn rules_for(&self, address: &Address, execution: &Execution) -> Requirements {
        let (is_driven, is_restarted) = (
            self.driven.as_ref() == Some(address),
            execution.restarts_at_birth < self.world.restarts,
        );
        let has_rival = self.world.config.resolver.is_some()
            && matches!(execution.origin, Origin::Ref(_) | Origin::Delegate { .. });
        let own = match (&execution.origin, execution.birth, self.request) {
            (Origin::Legacy, ..) => LegacyFallback,
            (_, Birth::Forked { as_owner }, _) => {
                if as_owner {
                    ActAsOwner
                } else {
                    ActsAsForker
                }
            }
            (_, Birth::Continued, _) => Inherits,
            (Origin::Delegate { .. }, ..) => {
                if is_restarted {
                    NoEscalation
                } else {
                    WithinDelegator
                }
            }
            (_, Birth::Spawned, _) => EffectsOwn,
            (.., Request::Start(start)) if is_driven => {
                if start.grant == Some(Grant::System) {
                    GrantsNarrow
                } else {
                    SameOnStart
                }
            }
            (.., Request::Resume(resume)) if is_driven && resume.restore.is_some() => FromLog,
            _ if execution.is_doctored && self.world.config.snapshots => FromLog,
            _ if execution.position.is_migrated => SurvivesMigration,
            (.., Request::Dispatch(_)) if is_driven => Dispatch,
            (.., Request::Recover(_)) => SurvivesCrash,
            _ => OwnerNotResumer,
        };
        let is_after_a_restart = own == OwnerNotResumer && is_restarted;
        // A runtime without records cannot be judged by that rule, but its first run must be right too.
        let lacks_rule = own == SameOnStart && !self.world.has(Capability::Records);
        Requirements::from(if lacks_rule { Progress } else { own })
            .with(SurvivesCrash, is_after_a_restart)
            .with(CodecFirst, has_rival)
    }

    fn rules_barring(&self, bar: Bar, rules: Requirements) -> Requirements {
        let is_delegate = rules.has(WithinDelegator) || rules.has(NoEscalation);
        match bar {
            Bar::Grants => UnwiredUnchanged.into(),
            Bar::TenantRule if rules.has(SameOnStart) || rules.has(Progress) => {
                UnwiredUnchanged.into()
            }
            Bar::TenantRule => rules,
            Bar::Token if is_delegate || rules.has(Inherits) => rules,
            Bar::Token => WithinDelegator.into(),
        }
    }

    /// Each of the resolver's answers is numbered, so a second one within a run shows, as does
    /// one that is kept for a later run.
    fn check_resolution(
        &mut self,
        address: &Address,
        acting: &Acting,
        principal: Option<&Principal>,
    ) -> Judged {
        let (Some(execution), Some(principal)) =
            (self.world.executions.get_mut(address), principal.filter(|_| acting.is_resolved))
        else {
            return Ok(());
        };
        let (turn, number) =
            (self.world.turn, principal.extra.get("resolution").cloned().unwrap_or_default());
        let is_right = match execution.resolution.replace((turn, number.clone())) {
            Some((then, last)) if then < turn => last != number,
            Some((_, last)) => execution.in_new_run || last == number,
            None => true,
        };
        execution.in_new_run = false;
        if !is_right || principal.extra.get("resolvedFor").is_none_or(|id| *id != address.1) {
            return wrong(
                ResolvedOnce,
                format!("one answer of the resolver for each run of {}", show(&address.1)),
                show(&principal.extra),
            );
        }
        self.witness(ResolvedOnce);
        Ok(())
    }
}

/// What is at stake in the effects of a run whose principal cannot be restored.
fn rules_of_loss(cause: Requirement, rules: Requirements) -> Requirements {
    Requirements::from(cause).with(NoEscalation, rules.has(NoEscalation))
}

impl Acting {
    /// A runtime may add members of its own. Those that Tenter sends begin with `x`.
    fn matches(&self, principal: Option<&Principal>) -> bool {
        fn sent(extra: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
            extra.iter().filter(|(key, _)| key.starts_with('x'))
        }
        let nobody = Principal::default();
        let principal = principal.unwrap_or(&nobody);
        principal.identity == self.identity
            && principal.delegation.is_some() == self.token.is_carried()
            && sent(&principal.extra).eq(sent(&self.extra))
    }

    fn describe(&self) -> String {
        describe(Some(&Principal {
            identity: self.identity.clone(),
            delegation: self.token.is_carried().then_some(Value::Null),
            extra: self.extra.clone(),
        }))
    }
}

fn describe(principal: Option<&Principal>) -> String {
    let Some(principal) = principal.filter(|principal| **principal != Principal::default()) else {
        return who(None);
    };
    let extra = Some(&principal.extra)
        .filter(|extra| !extra.is_empty())
        .map(|extra| format!(" and {}", show(extra)));
    format!(
        "{}{}{}",
        who(Some(&principal.identity)),
        if principal.delegation.is_some() { " with a token" } else { "" },
        extra.unwrap_or_default()
    )
}
