//! What a store holds.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

/// One entry of an execution's log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// Usually `<execution>-<sequence>`. It repeats across tenants.
    pub id: String,
    /// The flow that the execution was running.
    pub workflow_id: String,
    /// The execution whose log this belongs to.
    pub execution_id: String,
    /// What happened.
    pub event_type: String,
    /// The position in the log, from 0.
    pub sequence: u64,
    /// Epoch milliseconds.
    pub timestamp: i64,
    /// Any JSON value.
    pub payload: Value,
    /// Facts about the event rather than about the execution. Absent equals empty.
    #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
}

/// A folded state, saved so that a long log need not be folded again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// Names the snapshot. It repeats across tenants.
    pub id: String,
    /// The execution that was folded.
    pub execution_id: String,
    /// The flow that it was running.
    pub workflow_id: String,
    /// The last sequence that the state includes.
    pub sequence: u64,
    /// Any JSON value.
    pub state: Value,
    /// Epoch milliseconds.
    pub created_at: i64,
}

fn null_as_empty<'de, D: Deserializer<'de>>(input: D) -> Result<Map<String, Value>, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
