//! New executions: started, spawned, continued, forked or planted.

use serde_json::Value;
use tenter_engine::text::show;
use tenter_kernel::{Event, Identity};

use super::execution::{Address, Birth, Execution, Parent, Position, Status};
use super::standing::{Acting, Origin, Standing};
use super::{Judged, Turn, World, Wrong, wrong};
use crate::loom::Claims;
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::messages::{Fork, Grant, Instruction, Plant, Spawn};
use crate::suites::runtime::{Capability, Request, Requirements};

impl Turn<'_> {
    /// Judges the first event of a log.
    pub(super) fn observe_birth(&mut self, address: &Address, event: &Event) -> Judged {
        let execution = match (
            self.request,
            self.ruling.origin.clone().filter(|_| self.driven.as_ref() == Some(address)),
        ) {
            (Request::Start(start), Some(origin)) => {
                let is_trusted = start.grant == Some(Grant::Lineage)
                    || start.grant == Some(Grant::System) && self.world.config.require_principal;
                let parent =
                    start.parent.clone().filter(|_| is_trusted).map_or(Parent::None, Parent::Known);
                self.witness_if(TrustedOnly, start.parent.is_some());
                Execution {
                    parent,
                    ..self.world.new_execution(
                        origin,
                        Birth::Started,
                        &start.workflow_id,
                        start.input.clone(),
                    )
                }
            }
            (Request::Fork(fork), Some(origin)) => {
                let source =
                    self.world.executions.get(&self.world.address(&fork.execution, self.request));
                let fresh = self.world.new_execution(
                    origin,
                    Birth::Forked { as_owner: fork.act_as_owner },
                    "",
                    Value::Null,
                );
                let parent = if source.is_some_and(|source| source.parent == Parent::None) {
                    Parent::None
                } else {
                    Parent::Unsettled
                };
                let is_wild = fresh.is_wild || source.is_none_or(|source| source.is_wild);
                // Where the copied start is itself damaged, a forker's record may or may not mend it.
                let is_startless = source
                    .and_then(|source| source.log.first())
                    .is_none_or(|(first, _)| !is_start(first));
                Execution {
                    parent,
                    is_wild,
                    origin: if is_startless { Origin::Unknown } else { fresh.origin.clone() },
                    ..fresh
                }
            }
            _ => self.offspring(address)?,
        };
        self.check_record(&execution, event)?;
        self.world.executions.insert(address.clone(), execution);
        Ok(())
    }

    /// An execution that another one began.
    fn offspring(&mut self, address: &Address) -> Result<Execution, Wrong> {
        let world = &self.world;
        let siblings = || {
            world.executions.iter().filter(|((tenant, _), execution)| {
                *tenant == address.0 && !execution.is_wild && !execution.has_ended()
            })
        };
        let (mut fork_continues, mut witnesses) = (false, Requirements::NONE);
        for (own, execution) in siblings() {
            let standing = || self.standing_of(own, execution);
            let born = match world.instruction(&execution.position) {
                Some(Instruction::Spawn(spawn))
                    if world.child_of(own, &execution.position).as_ref() == Some(address) =>
                {
                    let origin = world.child_origin(
                        standing(),
                        &execution.position.workflow,
                        spawn,
                        &address.1,
                    );
                    Execution {
                        parent: Parent::Known(own.1.clone()),
                        ..world.new_execution(
                            origin,
                            Birth::Spawned,
                            &spawn.workflow_id,
                            Value::Null,
                        )
                    }
                }
                Some(Instruction::Continue(workflow))
                    if execution.position.status == Status::Running =>
                {
                    let successor = execution.successor(&own.1);
                    let is_fork = matches!(execution.birth, Birth::Forked { .. });
                    fork_continues |= is_fork;
                    if address.1 != successor.id() {
                        continue;
                    }
                    witnesses = witnesses.with(FreshChain, is_fork);
                    Execution {
                        chain: Some(successor),
                        ..self.successor_of(own, execution, workflow)
                    }
                }
                _ => continue,
            };
            self.witness(witnesses);
            return Ok(born);
        }
        if world
            .executions
            .iter()
            .any(|((tenant, _), execution)| *tenant == address.0 && execution.is_wild)
        {
            let unknown = world.new_execution(Origin::Unknown, Birth::Spawned, "", Value::Null);
            return Ok(Execution { parent: Parent::Unsettled, ..unknown });
        }
        let violated = match self.driven.as_ref() {
            Some((_, id)) if *id == address.1 => TenantIsolated,
            _ if fork_continues => FreshChain,
            _ => Progress,
        };
        Err(Wrong(
            violated.into(),
            "no execution that nothing asked for".into(),
            format!("{} began in partition {}", show(&address.1), show(&address.0)),
        ))
    }

    fn successor_of(
        &self,
        address: &Address,
        predecessor: &Execution,
        workflow: &str,
    ) -> Execution {
        let origin = match &predecessor.origin {
            Origin::Legacy => {
                self.world.origin_for(self.legacy_caller(address), false).unwrap_or(Origin::Unknown)
            }
            origin => origin.clone(),
        };
        let mut successor = self.world.new_execution(
            origin,
            Birth::Continued,
            workflow,
            predecessor.position.input.clone(),
        );
        successor.position.spending = predecessor.position.spending.carried_over();
        // A token that a restart has taken from the predecessor is gone for the successor too.
        successor.restarts_at_birth = predecessor.restarts_at_birth;
        successor.parent =
            if predecessor.parent == Parent::None { Parent::None } else { Parent::Unsettled };
        successor
    }

    /// A fork that copied too little would run effects again, and forget what they cost.
    pub(super) fn check_fork_point(&self, source: &Address, fork: &Fork) -> Judged {
        let executions = &self.world.executions;
        let (Some(source), Some(copy)) =
            (executions.get(source), executions.get(&self.world.address(&fork.to, self.request)))
        else {
            return Ok(());
        };
        let due = source.log.iter().take_while(|(event, position)| {
            !position.has_ended() && fork.through.is_none_or(|through| event.sequence <= through)
        });
        let copied = copy.log.iter().filter(|(event, _)| is_copy(event));
        let (due, copied) = (due.count(), copied.count());
        if source.is_wild || due == copied {
            return Ok(());
        }
        wrong(Progress, format!("a copy of {due} events"), copied.to_string())
    }

    /// The position of a fork after a copied event, if this is one.
    pub(super) fn copied_position(&self, address: &Address, event: &Event) -> Option<Position> {
        let Request::Fork(fork) = self.request else { return None };
        let source =
            self.world.executions.get(&self.world.address(&fork.execution, self.request))?;
        let is_target = *address == self.world.address(&fork.to, self.request);
        let (_, position) =
            source.log.get(event.sequence as usize).filter(|_| is_target && is_copy(event))?;
        Some(Position { effect_done: false, ..position.clone() })
    }
}

impl World {
    fn child_origin(
        &self,
        parent: Standing,
        parent_workflow: &str,
        spawn: &Spawn,
        child: &str,
    ) -> Origin {
        let delegator: Acting = match parent {
            Standing::As(acting) => acting,
            Standing::Lost(requirement) => return Origin::Damaged(requirement),
            Standing::Unknown => return Origin::Unknown,
        };
        if spawn.grants.is_none() && !delegator.token.is_carried() {
            return Origin::Anonymous;
        }
        let is_asked = |tool: &String| {
            spawn
                .grants
                .as_ref()
                .is_none_or(|grants| grants.iter().any(|grant| grant == tool || grant == "*"))
        };
        let tools = self.config.flows.values().flatten().filter_map(|one| {
            if let Instruction::Effect(effect) = one { Some(&effect.tool_id) } else { None }
        });
        let grants = tools
            .filter(|tool| is_asked(tool) && self.bar(&delegator, parent_workflow, tool).is_none());
        let exp = delegator.token.expiry().into_iter().chain(spawn.exp).min();
        Origin::Delegate {
            claims: Claims::new(child, grants, exp),
            secret: self.config.secret.clone(),
        }
    }

    pub(super) fn plant(&mut self, plant: &Plant) {
        let events = plant.envelopes();
        let Some(first) = events.first() else { return };
        let mut execution = self.new_execution(
            self.planted_origin(first),
            Birth::Started,
            &plant.workflow_id,
            first.payload["input"].clone(),
        );
        execution.parent = match first.payload["parent"].as_str() {
            Some(_) if first.metadata.contains_key("forkedFrom") => Parent::Unsettled,
            parent => parent.map_or(Parent::None, |parent| Parent::Known(parent.to_owned())),
        };
        let has_more_to_fold =
            ["chainId", "spent"].iter().any(|key| first.payload.get(key).is_some())
                || first.metadata.contains_key("forkChain");
        execution.is_wild |= !is_start(first) || has_more_to_fold;
        for event in &events {
            match (event.sequence, self.instruction(&execution.position)) {
                (0, _) => {}
                (1, Some(Instruction::Gate(gate)))
                    if event.event_type == "EXECUTION_SUSPENDED"
                        && event.payload["condition"]["on"] == *gate =>
                {
                    execution.position.status = Status::AtGate(gate.clone());
                }
                _ => execution.is_wild = true,
            }
            execution.log.push((event.clone(), execution.position.clone()));
        }
        self.executions.insert((plant.tenant.clone(), plant.execution.clone()), execution);
    }

    fn planted_origin(&self, first: &Event) -> Origin {
        let malformed = Origin::Damaged(MalformedDenies);
        let record = first
            .metadata
            .get("forkedBy")
            .filter(|record| record.is_object())
            .or(first.payload.get("principal"));
        let members = match record {
            _ if first.event_type != "EXECUTION_STARTED" => return malformed,
            _ if !first.payload.is_object() => return Origin::Unknown,
            None if !first.metadata.contains_key("schema") => return Origin::Legacy,
            None => {
                return if self.has(Capability::Stamps) {
                    Origin::Damaged(StrippedDenies)
                } else {
                    Origin::Unknown
                };
            }
            Some(Value::Object(members)) if members.get("v") == Some(&1.into()) => members,
            Some(_) => return malformed,
        };
        let identity = members.get("identity");
        if identity.is_some_and(|identity| {
            crate::json::any_part(identity, &|part| part.get("$shredded").is_some())
        }) {
            return Origin::Damaged(ShreddedDenies);
        }
        let is_text = |value: &Value| value.is_string();
        let are_names = |identity: &Value| {
            identity.as_object().is_some_and(|names| names.values().all(is_text))
        };
        let is_digest = |delegation: &Value| delegation.get("id").is_some_and(is_text);
        if !(members.get("ref").is_none_or(is_text)
            && identity.is_none_or(are_names)
            && members.get("delegation").is_none_or(is_digest))
        {
            return malformed;
        }
        let identity: Option<Identity> =
            identity.and_then(|identity| serde_json::from_value(identity.clone()).ok());
        match (members.get("ref").and_then(Value::as_str), identity, members.len()) {
            (None, None, 1) => Origin::Anonymous,
            // Names beside a ref must not stand in for it.
            (Some(reference), None, 2) | (Some(reference), Some(_), 3)
                if !reference.starts_with("loom:") =>
            {
                Origin::Ref(reference.to_owned())
            }
            (None, Some(identity), 2) if identity != Identity::default() => {
                Origin::Named { identity, digest: None, key_age: None }
            }
            (None, identity, _) if members.contains_key("delegation") => {
                let digest = members["delegation"]["id"].as_str().map(str::to_owned);
                Origin::Named { identity: identity.unwrap_or_default(), digest, key_age: None }
            }
            _ => Origin::Unknown,
        }
    }
}

/// Of a fork's events, those that came from its source.
pub(super) fn is_copy(event: &Event) -> bool {
    event.sequence == 0 || event.metadata.contains_key("forkedFrom")
}

fn is_start(first: &Event) -> bool {
    first.event_type == "EXECUTION_STARTED" && first.payload.is_object()
}
