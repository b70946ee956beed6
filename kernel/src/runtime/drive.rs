//! Running instructions until everything waits or has ended.

use serde_json::json;

use super::flow::kind;
use super::log::Log;
use super::owner::recorded_parent;
use super::rehydrate::Recorded;
use super::{Amounts, Effect, EffectCall, Error, Instruction, Runtime, Status};
use crate::Principal;
use crate::authority::{Denial, EffectRequest};
use crate::store::Key;

/// Bounds one call where flows spawn or continue without end. Recovery picks up the rest.
const MAX_RUNS_PER_CALL: usize = 4096;

/// Whom a run acts as, or why it may not act at all.
pub(super) type Acting<'a> = Result<Option<&'a Principal>, Denial>;

impl Runtime {
    /// Runs an execution, and the children, successors and parents that it sets going.
    /// `caller` matters only to a legacy log.
    pub(super) fn drive(&self, key: Key<'_>, mut caller: Option<&Principal>) -> Result<(), Error> {
        let mut queue = vec![key.execution.to_owned()];
        for _ in 0..MAX_RUNS_PER_CALL {
            let Some(execution) = queue.pop() else { break };
            if let Some(mut log) = self.find(Key { execution: &execution, ..key })? {
                self.run(&mut log, caller.take(), &mut queue)?;
            }
        }
        Ok(())
    }

    fn run(
        &self,
        log: &mut Log<'_>,
        caller: Option<&Principal>,
        queue: &mut Vec<String>,
    ) -> Result<(), Error> {
        if !self.has_work(log) {
            return Ok(());
        }
        let recorded = self.rehydrate(log);
        let acting = match &recorded {
            Recorded::Principal(principal) => Ok(principal.as_ref()),
            Recorded::Legacy => {
                caller.and_then(Principal::marker).map_or(Ok(caller), |marker| Err(Denial(marker)))
            }
            Recorded::Lost(denial) => Err(*denial),
        };
        loop {
            self.run_step(log, acting, queue)?;
            if log.state.status != Status::Running {
                break;
            }
        }
        if log.state.has_ended() {
            queue.extend(recorded_parent(&log.first).map(str::to_owned));
        }
        Ok(())
    }

    /// A parent looks at its child itself, so that no wake-up is lost in a crash.
    fn has_work(&self, log: &Log<'_>) -> bool {
        match &log.state.status {
            Status::Running => true,
            Status::Suspended(wait) => {
                wait.on == kind::CHILD_ENDED
                    && matches!(self.instruction(log), Some(Instruction::Spawn(_)))
            }
            _ => false,
        }
    }

    fn instruction(&self, log: &Log<'_>) -> Option<&Instruction> {
        self.options.flows.get(&log.state.workflow_id)?.get(log.state.step)
    }

    fn run_step(
        &self,
        log: &mut Log<'_>,
        acting: Acting<'_>,
        queue: &mut Vec<String>,
    ) -> Result<(), Error> {
        match self.instruction(log) {
            None if self.options.flows.contains_key(&log.state.workflow_id) => {
                log.write([(kind::COMPLETED, json!({}))])?
            }
            None => log.fail_step(None, "there is no such flow", false)?,
            Some(Instruction::Effect(effect)) => self.run_effect(log, acting, effect)?,
            Some(Instruction::Gate(name)) => log.suspend(json!({ "on": name }))?,
            Some(Instruction::Timer(ms)) => {
                log.suspend(json!({ "on": kind::TIMER_FIRED, "wakeAt": self.clock.now().saturating_add(*ms) }))?;
            }
            Some(Instruction::Spawn(spawn)) => queue.extend(self.supervise(log, acting, spawn)?),
            Some(Instruction::Continue(workflow_id)) => {
                queue.extend(self.continue_as(log, acting, workflow_id)?)
            }
        }
        Ok(())
    }

    fn run_effect(
        &self,
        log: &mut Log<'_>,
        acting: Acting<'_>,
        effect: &Effect,
    ) -> Result<(), Error> {
        let (step_id, workflow_id) = (log.step_id(), log.state.workflow_id.clone());
        // A lost principal is denied here, before any authorizer can have an opinion.
        let authorized = acting.and_then(|principal| {
            let request = EffectRequest {
                execution_id: log.key.execution,
                workflow_id: &workflow_id,
                tool_id: &effect.tool_id,
                resource: effect.resource.as_deref(),
                principal,
                now: self.clock.now(),
            };
            self.authorize(log, &request).map(|()| request)
        });
        let request = match authorized {
            Ok(request) => request,
            Err(Denial(reason)) => {
                let fact = json!({ "toolId": effect.tool_id, "stepId": step_id, "reason": reason });
                return Ok(log.fail_step(
                    Some((kind::EFFECT_DENIED, fact)),
                    reason,
                    effect.optional,
                )?);
            }
        };
        if let Some(level) = self.spent_level(log)? {
            let reason = "the budget is spent";
            let fact = json!({ "stepId": step_id, "reason": reason, "level": level });
            return Ok(log.fail_step(
                Some((kind::QUOTA_EXCEEDED, fact)),
                reason,
                effect.optional,
            )?);
        }
        log.write([(kind::STEP_STARTED, json!({ "stepId": step_id }))])?;
        match self.effects.run(&EffectCall {
            tenant: log.key.tenant,
            step: log.state.step,
            request,
        }) {
            Ok(cost) => {
                let metered = (cost != Amounts::default()).then(|| (kind::METERED, json!(cost)));
                log.write(
                    metered
                        .into_iter()
                        .chain([(kind::STEP_COMPLETED, json!({ "stepId": step_id }))]),
                )?;
            }
            Err(error) => log.fail_step(None, &error, effect.optional)?,
        }
        Ok(())
    }
}
