//! What the checker knows of one execution.

use serde_json::Value;
use tenter_kernel::Event;

use super::World;
use super::budgets::Spending;
use super::standing::Origin;
use crate::suites::runtime::messages::Instruction;

/// The partition, `None` for the shared one, and the execution's id.
pub(super) type Address = (Option<String>, String);

#[derive(Clone)]
pub(super) struct Execution {
    pub origin: Origin,
    pub birth: Birth,
    pub parent: Parent,
    /// For a successor.
    pub chain: Option<ChainMember>,
    /// Its history was planted and follows no flow, so only its principal is judged.
    pub is_wild: bool,
    /// Whether a doctored snapshot was planted for it.
    pub is_doctored: bool,
    /// The world's count of restarts when it, or its chain, began.
    pub restarts_at_birth: u64,
    pub position: Position,
    /// Each event, with the position after it, for forks to begin from.
    pub log: Vec<(Event, Position)>,
    /// The turn, and the resolver's answer, of its last effect.
    pub resolution: Option<(u64, Value)>,
    /// Whether it has been resumed since that effect.
    pub in_new_run: bool,
}

#[derive(Clone)]
pub(super) struct ChainMember {
    chain_id: String,
    generation: u64,
}

impl ChainMember {
    pub fn id(&self) -> String {
        format!("{}~{}", self.chain_id, self.generation)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Birth {
    Started,
    Spawned,
    Continued,
    Forked { as_owner: bool },
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Parent {
    None,
    Known(String),
    /// The records do not say whether a fork or a successor of a child keeps the parent.
    Unsettled,
}

#[derive(Clone, Default)]
pub(super) struct Position {
    pub workflow: String,
    pub step: usize,
    pub status: Status,
    pub input: Value,
    pub is_migrated: bool,
    /// A rightful resume has begun to be written.
    pub permit: Option<Permit>,
    /// This step's effect ran and succeeded.
    pub effect_done: bool,
    /// This step has a reason to fail.
    pub may_fail: bool,
    pub spending: Spending,
    /// The child that its last wait was written for. A fork copies this from its source.
    pub awaited: Option<Address>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Running,
    AtGate(String),
    AtTimer(i64),
    AwaitingChild,
    Failed,
    Ended,
}

#[derive(Clone, Default)]
pub(super) struct Permit {
    /// The verified approver, at a guarded gate.
    pub approver: Option<String>,
    pub is_recorded: bool,
}

impl Position {
    pub fn has_ended(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Ended)
    }
}

impl Execution {
    pub fn has_ended(&self) -> bool {
        self.position.has_ended()
    }

    pub fn successor(&self, own_id: &str) -> ChainMember {
        match self.chain.clone() {
            Some(own) => ChainMember { generation: own.generation + 1, ..own },
            None => ChainMember { chain_id: own_id.to_owned(), generation: 1 },
        }
    }
}

impl World {
    pub(super) fn instruction(&self, position: &Position) -> Option<&Instruction> {
        self.config.flows.get(&position.workflow)?.get(position.step)
    }

    /// The address of the child that an execution's present step spawns.
    pub(super) fn child_of(&self, (tenant, id): &Address, position: &Position) -> Option<Address> {
        let Instruction::Spawn(spawn) = self.instruction(position)? else { return None };
        Some((tenant.clone(), format!("{id}::{}", spawn.key)))
    }

    /// The records do not say whether a fork that was copied in mid-spawn starts a child of its
    /// own. Until it does, it may be waiting for its source's.
    pub(super) fn sources_child(
        &self,
        address: &Address,
        position: &Position,
    ) -> Option<&Execution> {
        let own = self.child_of(address, position)?;
        let awaited = position.awaited.as_ref().filter(|_| !self.executions.contains_key(&own))?;
        self.executions.get(awaited)
    }

    pub(super) fn child_has_ended(&self, address: &Address, position: &Position) -> bool {
        self.child_of(address, position)
            .and_then(|child| self.executions.get(&child))
            .is_some_and(Execution::has_ended)
    }

    pub(super) fn lacks_successor(&self, (tenant, id): &Address, execution: &Execution) -> bool {
        execution.log.iter().any(|(event, _)| event.event_type == "EXECUTION_CONTINUED")
            && !self.executions.contains_key(&(tenant.clone(), execution.successor(id).id()))
    }

    pub(super) fn new_execution(
        &self,
        origin: Origin,
        birth: Birth,
        workflow: &str,
        input: Value,
    ) -> Execution {
        Execution {
            is_wild: origin == Origin::Unknown,
            origin,
            birth,
            parent: Parent::None,
            chain: None,
            is_doctored: false,
            restarts_at_birth: self.restarts,
            position: Position { workflow: workflow.to_owned(), input, ..Position::default() },
            log: Vec::new(),
            resolution: None,
            in_new_run: true,
        }
    }
}
