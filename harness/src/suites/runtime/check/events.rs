//! Follows an execution through its flow, event by event, and lets it pass nothing unearned.

use serde_json::Value;
use tenter_engine::text::show;
use tenter_kernel::Event;

use super::execution::{Address, Execution, Position, Status};
use super::standing::{Origin, Standing};
use super::{Judged, Turn, wrong};
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::messages::Instruction;
use crate::suites::runtime::{Request, Requirements};

impl Turn<'_> {
    pub(super) fn observe_event(&mut self, address: &Address, event: &Event) -> Judged {
        let is_birth = !self.world.executions.contains_key(address);
        if is_birth {
            self.observe_birth(address, event)?;
        }
        let Some(execution) = self.world.executions.get(address) else { return Ok(()) };
        let (mut position, copied) =
            (execution.position.clone(), self.copied_position(address, event));
        if event.sequence != execution.log.len() as u64 {
            let violated = Requirements::from(Progress).with(
                TenantIsolated,
                self.world.executions.keys().any(|other| other.1 == address.1 && other != address),
            );
            return wrong(
                violated,
                format!("sequence {} of {}", execution.log.len(), show(&address.1)),
                event.sequence.to_string(),
            );
        }
        let is_wild = execution.is_wild;
        if copied.is_none() {
            let metadata = Value::from(event.metadata.clone());
            let payload =
                if event.event_type == "APPROVAL_GRANTED" { &Value::Null } else { &event.payload };
            self.scan(address, &[payload, &metadata], &event.event_type)?;
        }
        match copied {
            Some(copied) => position = copied,
            None if is_wild && event.event_type == "EXECUTION_SUSPENDED" => {
                self.forget_legacy_caller(address)
            }
            None if is_wild && event.event_type == "EFFECT_DENIED" => {
                self.observe_wild_denial(address)
            }
            None if is_birth || is_wild => {}
            None => self.follow(address, &mut position, event)?,
        }
        if let Some(execution) = self.world.executions.get_mut(address) {
            execution.in_new_run |= event.event_type == "EXECUTION_RESUMED";
            execution.log.push((event.clone(), position.clone()));
            execution.position = position;
        }
        // The tombstone that a shred may write sets nothing going.
        if !matches!(self.request, Request::Shred(_)) {
            self.touched.insert(address.clone());
        }
        Ok(())
    }

    /// The wait of a wild log, or one for a child that has ended, may or may not end the run. So
    /// a legacy log may go on as its caller or as nobody.
    fn forget_legacy_caller(&mut self, address: &Address) {
        let execution = self.world.executions.get_mut(address);
        if let Some(legacy) = execution.filter(|execution| execution.origin == Origin::Legacy) {
            (legacy.origin, legacy.is_wild) = (Origin::Unknown, true);
        }
    }

    fn follow(&mut self, address: &Address, position: &mut Position, event: &Event) -> Judged {
        if self.driven.as_ref() == Some(address)
            && self.ruling.permit.is_some()
            && event.event_type != "EXECUTION_DENIED"
        {
            position.permit = self.ruling.permit.take();
        }
        let step_id = &event.payload["stepId"];
        let names_this_step = step_id
            .as_str()
            .map_or(*step_id == position.step, |text| text.parse() == Ok(position.step));
        match event.event_type.as_str() {
            "STEP_COMPLETED" if names_this_step => self.complete_step(address, position),
            // A crash or a fork can come between a failure and what follows from it.
            "STEP_FAILED" if names_this_step => {
                position.may_fail = self.excuse_failure(address, position).is_ok();
                Ok(())
            }
            "EFFECT_DENIED" => {
                self.check_reason(address, &event.payload["reason"])?;
                self.observe_denial(address, position)
            }
            "QUOTA_EXCEEDED" => self.observe_trip(address, position, &event.payload["level"]),
            "EXECUTION_SUSPENDED" => self.suspend(address, position),
            "APPROVAL_GRANTED" => self.record_approval(position, &event.payload),
            "EXECUTION_MIGRATED" => self.migrate(position),
            "EXECUTION_RESUMED" => self.resume(address, position),
            "EXECUTION_FAILED" => {
                self.excuse_failure(address, position).map(|()| position.status = Status::Failed)
            }
            "EXECUTION_COMPLETED" | "EXECUTION_CONTINUED" | "EXECUTION_CANCELLED" => {
                self.end(position, &event.event_type)
            }
            _ => Ok(()),
        }
    }

    fn complete_step(&mut self, address: &Address, position: &mut Position) -> Judged {
        let Some(Instruction::Effect(effect)) = self
            .world
            .instruction(position)
            .filter(|_| position.status == Status::Running)
            .cloned()
        else {
            return self.skipped_ahead(position, "STEP_COMPLETED");
        };
        if position.effect_done {
            self.world.settle_charge(address, position, &effect.cost);
        } else {
            self.excuse_failure(address, position)?;
            if !effect.optional {
                return wrong(Progress, "a step that fails ends the execution", "it went on");
            }
        }
        position.advance();
        Ok(())
    }

    fn suspend(&mut self, address: &Address, position: &mut Position) -> Judged {
        position.status = match self.world.instruction(position) {
            _ if position.status != Status::Running => return Ok(()),
            Some(Instruction::Gate(name)) => Status::AtGate(name.clone()),
            Some(Instruction::Timer(ms)) => Status::AtTimer(self.world.now + ms),
            Some(Instruction::Spawn(_)) => Status::AwaitingChild,
            _ => {
                return wrong(
                    Progress,
                    format!("no wait at step {}", position.step),
                    "EXECUTION_SUSPENDED",
                );
            }
        };
        position.awaited = self.world.child_of(address, position);
        let ends_its_run = self.driven.take_if(|driven| driven == address).is_some();
        if ends_its_run && self.world.child_has_ended(address, position) {
            self.forget_legacy_caller(address);
        }
        Ok(())
    }

    fn record_approval(&mut self, position: &mut Position, payload: &Value) -> Judged {
        let (Some(permit), Status::AtGate(gate)) =
            (position.permit.as_mut().filter(|permit| permit.approver.is_some()), &position.status)
        else {
            let violated = Requirements::from(ApprovalRecorded)
                .with(UnwiredUnchanged, self.world.config.guarded.is_none());
            return wrong(
                violated,
                "no APPROVAL_GRANTED without a verified verdict",
                show(payload),
            );
        };
        if payload["actor"].as_str() != permit.approver.as_deref()
            || payload["verifiedBy"] != "tenter"
            || payload["on"] != *gate
        {
            return wrong(
                ApprovalRecorded,
                format!(
                    "actor {}, verifiedBy \"tenter\", on {}",
                    show(&permit.approver),
                    show(gate)
                ),
                show(payload),
            );
        }
        permit.is_recorded = true;
        self.witness(ApprovalRecorded);
        Ok(())
    }

    fn migrate(&self, position: &mut Position) -> Judged {
        let asked = if let Request::Resume(resume) = self.request {
            resume.migration.clone()
        } else {
            None
        };
        let Some(migration) = asked.filter(|_| position.permit.is_some()) else {
            return wrong(Progress, "no migration that nobody asked for", "EXECUTION_MIGRATED");
        };
        (position.workflow, position.is_migrated) = (migration.workflow_id, true);
        position.input = migration.input.unwrap_or_else(|| position.input.take());
        Ok(())
    }

    fn resume(&mut self, address: &Address, position: &mut Position) -> Judged {
        let permit = position.permit.take();
        if permit.as_ref().is_some_and(|permit| permit.approver.is_some() && !permit.is_recorded) {
            return wrong(
                ApprovalRecorded,
                "APPROVAL_GRANTED before the execution resumes",
                "EXECUTION_RESUMED alone",
            );
        }
        match position.status {
            Status::Running => {}
            Status::Failed if permit.is_some() => {
                (position.status, position.may_fail) = (Status::Running, false)
            }
            Status::AtGate(_) | Status::AtTimer(_) if permit.is_some() => position.advance(),
            Status::AtTimer(due) if due <= self.world.now => position.advance(),
            Status::AwaitingChild if self.world.child_has_ended(address, position) => {
                position.advance()
            }
            Status::AwaitingChild
                if self
                    .world
                    .sources_child(address, position)
                    .is_some_and(Execution::has_ended) =>
            {
                position.advance()
            }
            _ => return self.skipped_ahead(position, "EXECUTION_RESUMED"),
        }
        Ok(())
    }

    fn end(&mut self, position: &mut Position, event_type: &str) -> Judged {
        let is_earned = match (event_type, self.world.instruction(position)) {
            ("EXECUTION_CANCELLED", _) => matches!(self.request, Request::Cancel(_)),
            ("EXECUTION_COMPLETED", None)
            | ("EXECUTION_CONTINUED", Some(Instruction::Continue(_))) => {
                position.status == Status::Running
            }
            _ => false,
        };
        if !is_earned {
            return self.skipped_ahead(position, event_type);
        }
        self.witness_if(Progress, event_type == "EXECUTION_COMPLETED" && position.step > 0);
        position.status = Status::Ended;
        Ok(())
    }

    /// Something happened that lies beyond the step at which the execution stands.
    pub(super) fn skipped_ahead(&self, position: &Position, what: &str) -> Judged {
        let gate = match (&position.status, self.world.instruction(position)) {
            (Status::AtGate(gate), _) | (Status::Running, Some(Instruction::Gate(gate))) => {
                Some(gate)
            }
            _ => None,
        };
        let is_guarded = gate.is_some_and(|gate| {
            self.world.config.guarded.iter().flatten().any(|name| name == gate)
        });
        let answers_a_gate = matches!(self.request, Request::Resume(_));
        let violated = Requirements::NONE
            .with(ApprovalForgedRefused, is_guarded)
            .with(ApprovalBound, gate.is_some() && (answers_a_gate || !is_guarded));
        wrong(
            violated.with(Progress, gate.is_none()),
            format!("the execution stays at step {} ({:?})", position.step, position.status),
            what,
        )
    }

    /// A step may fail only for a reason, and the reason must be in the log.
    fn excuse_failure(&self, address: &Address, position: &Position) -> Judged {
        let Some(execution): Option<&Execution> = self.world.executions.get(address) else {
            return Ok(());
        };
        let (standing, store_failed) = (
            self.standing_of(address, execution),
            self.request.fault().is_some_and(|fault| !fault.kind.is_crash()),
        );
        let is_lost = !matches!(standing, Standing::As(_));
        let is_unusual = !address.1.split([':', '~']).next().is_some_and(crate::names::is_plain);
        let violated = match self.world.instruction(position) {
            _ if position.may_fail || store_failed => return Ok(()),
            Some(Instruction::Spawn(_))
                if is_lost
                    || is_unusual
                    || !self.world.config.delegation
                    || self.may_have_lost_token(execution) =>
            {
                return Ok(());
            }
            Some(Instruction::Continue(_)) if is_lost || execution.origin == Origin::Legacy => {
                return Ok(());
            }
            Some(Instruction::Effect(effect))
                if self.denial_due(&standing, position, &effect.tool_id) =>
            {
                DenialJournaled
            }
            Some(Instruction::Effect(_)) if self.world.is_any_level_spent(address, position) => {
                BudgetAttributed
            }
            _ => Progress,
        };
        wrong(
            violated,
            format!(
                "step {} of {} succeeds, or the log says why not",
                position.step,
                show(&address.1)
            ),
            "it failed or was left out",
        )
    }
}

impl Position {
    fn advance(&mut self) {
        (self.step, self.status, self.effect_done, self.may_fail) =
            (self.step + 1, Status::Running, false, false);
    }
}
