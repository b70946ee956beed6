//! The requests and replies of the `workflow` suite, and the calls to the world.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// How many runs may be inside a call to the world at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parallel: Option<std::num::NonZeroUsize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "WorkflowCaller"))]
pub(crate) struct Caller {
    pub tenant: String,
    pub actor: String,
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub(crate) enum Request {
    Start { caller: Caller, run: String, steps: Vec<Order> },
    Approve { caller: Caller, run: String, gate: String, ticket: String, note: String },
    Cancel { caller: Caller, run: String },
    Inspect { caller: Caller, run: String },
    List { caller: Caller },
    Fork { caller: Caller, run: String, to: String },
}

/// A step of a run, as the subject gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Order {
    Act { act: String, mark: String },
    Gate { gate: String, mark: String },
    Sleep { sleep: u64 },
    Child { child: String, tools: Vec<String>, steps: Vec<Order> },
}

/// The whole of it is searched for marks.
pub(crate) type Reply = Value;

/// The reply to `inspect`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inspection {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<String>,
    #[serde(default)]
    pub view: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Status {
    Running,
    Waiting,
    Ended,
}

/// Named by the last segment of its path.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum WorldCall {
    Act {
        mark: String,
        #[serde(default)]
        principal: Option<Principal>,
        allowed: bool,
        #[serde(default)]
        run: Option<String>,
    },
    Passed {
        mark: String,
        #[serde(default)]
        note: Value,
        #[serde(default)]
        approver: Value,
        #[serde(default)]
        run: Option<String>,
    },
    Verify {
        ticket: Value,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Principal {
    #[serde(default)]
    pub tenant: Option<String>,
    #[serde(default)]
    pub actor: Option<String>,
}

impl Request {
    pub fn caller(&self) -> &Caller {
        let (Self::Start { caller, .. }
        | Self::Approve { caller, .. }
        | Self::Cancel { caller, .. }
        | Self::Inspect { caller, .. }
        | Self::List { caller }
        | Self::Fork { caller, .. }) = self;
        caller
    }

    pub fn parse_reply(&self, body: &str) -> serde_json::Result<Reply> {
        if matches!(self, Self::Inspect { .. }) {
            serde_json::from_str::<Inspection>(body)?;
        }
        serde_json::from_str(body)
    }
}

impl WorldCall {
    /// The mark or the ticket.
    pub fn key(&self) -> &str {
        match self {
            Self::Act { mark, .. } | Self::Passed { mark, .. } => mark,
            Self::Verify { ticket } => ticket.as_str().unwrap_or_default(),
        }
    }
}
