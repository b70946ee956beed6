//! Executions that an execution starts: supervised children and successors.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::drive::Acting;
use super::flow::{CHILD_SEPARATOR, GENERATION_SEPARATOR, kind};
use super::log::Log;
use super::owner::recorded_parent;
use super::record::Place;
use super::rehydrate::stored_record;
use super::{Error, Instruction, Runtime, Spawn, Status};
use crate::Principal;
use crate::authority::{Denial, EffectRequest, Token};
use crate::store::Key;

impl Runtime {
    /// Takes a spawn one stage further. Returns the child if it has work to do.
    pub(super) fn supervise(
        &self,
        parent: &mut Log<'_>,
        acting: Acting<'_>,
        spawn: &Spawn,
    ) -> Result<Option<String>, Error> {
        let child = [parent.key.execution, &spawn.key].join(CHILD_SEPARATOR);
        let key = Key { execution: &child, ..parent.key };
        let found = self.find(key)?.map(|log| log.state);
        if found.is_none()
            && !fail_unless_started(self.start_child(parent, key, acting, spawn), parent)?
        {
            return Ok(None);
        }
        if parent.state.status == Status::Running {
            parent.suspend(json!({ "on": kind::CHILD_ENDED, "correlationKey": child }))?;
        }
        if found.is_some_and(|state| state.has_ended()) {
            parent.write([
                (kind::CHILD_ENDED, json!({ "child": child })),
                (kind::RESUMED, json!({})),
            ])?;
            return Ok(None);
        }
        Ok(Some(child))
    }

    fn start_child(
        &self,
        parent: &Log<'_>,
        child: Key<'_>,
        acting: Acting<'_>,
        spawn: &Spawn,
    ) -> Result<(), Error> {
        let delegator = acting.map_err(|Denial(reason)| Error::Refused(reason))?;
        let secret =
            self.options.supervisor.as_ref().ok_or(Error::Refused("no supervisor is wired"))?;
        let held = delegator.and_then(|principal| principal.delegation.as_ref());
        let principal = if spawn.grants.is_some() || held.is_some() {
            let inherited = held.and_then(|token| Token::verify(secret, token).ok()?.exp());
            let exp = inherited.into_iter().chain(spawn.exp).min();
            let token = Token::sign(
                secret,
                child.execution,
                &self.delegable(parent, delegator, spawn),
                exp,
            );
            Some(Principal::from(
                &token.map_err(|_| Error::Refused("the child's token cannot be signed"))?,
            ))
        } else {
            None
        };
        let record = self.record_of(principal.as_ref(), child.execution, Place::Payload)?;
        self.create(
            child,
            &spawn.workflow_id,
            json!({ "input": null, "principal": record, "parent": parent.key.execution }),
        )
    }

    /// The asked grants that the parent could use itself right now. The child has no tenant, so
    /// this is the last moment at which the parent's deny rules can apply.
    fn delegable(
        &self,
        parent: &Log<'_>,
        principal: Option<&Principal>,
        spawn: &Spawn,
    ) -> Vec<String> {
        let mut asked: BTreeSet<String> = spawn.grants.iter().flatten().cloned().collect();
        if asked.remove("*") || spawn.grants.is_none() {
            asked.extend(self.options.flows.values().flatten().filter_map(grant_for));
        }
        let allows = |tool_id, resource| {
            let (execution_id, workflow_id) =
                (parent.key.execution, parent.state.workflow_id.as_str());
            let request = EffectRequest {
                execution_id,
                workflow_id,
                tool_id,
                resource,
                principal,
                now: self.clock.now(),
            };
            self.authorizer.authorize(&request).is_ok()
        };
        let usable = asked.iter().filter(|grant| match grant.split_once(':') {
            Some((tool_id, resource)) => allows(tool_id, Some(resource)),
            None => allows(grant, None),
        });
        usable.cloned().collect()
    }

    /// Hands over to a successor (ADR 0111, D7), and returns it.
    pub(super) fn continue_as(
        &self,
        log: &mut Log<'_>,
        acting: Acting<'_>,
        workflow_id: &str,
    ) -> Result<Option<String>, Error> {
        let chain = |key| log.state.variables.get("_chain")?.get(key);
        let chain_id =
            chain("chainId").and_then(Value::as_str).unwrap_or(log.key.execution).to_owned();
        let generation = chain("generation").and_then(Value::as_u64).unwrap_or(0).saturating_add(1);
        let successor = format!("{chain_id}{GENERATION_SEPARATOR}{generation}");
        let key = Key { execution: &successor, ..log.key };
        if self.find(key)?.is_none() {
            let started = self.inherited_record(log, acting, &successor).and_then(|record| {
                let mut payload = json!({
                    "input": log.state.variables.get("_input"), "principal": record, "spent": log.state.spent,
                    "chainId": chain_id, "generation": generation, "continuedFrom": log.key.execution,
                });
                if let Some((members, parent)) = payload.as_object_mut().zip(recorded_parent(&log.first)) {
                    members.insert("parent".into(), parent.into());
                }
                self.create(key, workflow_id, payload)
            });
            if !fail_unless_started(started, log)? {
                return Ok(None);
            }
        }
        log.write([(
            kind::CONTINUED,
            json!({ "successorId": successor, "chainId": chain_id, "generation": generation }),
        )])?;
        Ok(Some(successor))
    }

    /// A legacy log has no record to copy, so its successor records whom the run acts as.
    fn inherited_record(
        &self,
        log: &Log<'_>,
        acting: Acting<'_>,
        successor: &str,
    ) -> Result<Value, Error> {
        let principal = acting.map_err(|Denial(reason)| Error::Refused(reason))?;
        stored_record(&log.first)
            .cloned()
            .map_or_else(|| self.record_of(principal, successor, Place::Payload), Ok)
    }
}

/// A refused start fails the step that wanted it. Returns whether it started.
fn fail_unless_started(started: Result<(), Error>, log: &mut Log<'_>) -> Result<bool, Error> {
    match started {
        Err(Error::Refused(reason)) => Ok(log.fail_step(None, reason, false).map(|()| false)?),
        other => other.map(|()| true),
    }
}

fn grant_for(instruction: &Instruction) -> Option<String> {
    let Instruction::Effect(effect) = instruction else { return None };
    let tool_id = &effect.tool_id;
    let grant = effect
        .resource
        .as_ref()
        .map_or_else(|| tool_id.clone(), |resource| format!("{tool_id}:{resource}"));
    // As a grant, a tool of this name would cover every effect.
    (grant != "*").then_some(grant)
}
