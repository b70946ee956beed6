//! The requests and replies of the `store` suite.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenter_engine::subject::{Error, as_envelopes, parse_replies};

use super::{Event, Snapshot};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Append {
        tenant: String,
        execution: String,
        event: Arc<Event>,
    },
    AppendBatch {
        tenant: String,
        execution: String,
        events: Arc<[Event]>,
    },
    Read {
        tenant: String,
        execution: String,
        from: u64,
    },
    List {
        tenant: String,
    },
    ListPage {
        tenant: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cursor: Option<String>,
        limit: usize,
    },
    Subscribe {
        tenant: String,
        execution: String,
        subscription: String,
    },
    Poll {
        subscription: String,
        at_least: usize,
        wait_ms: u64,
    },
    Unsubscribe {
        subscription: String,
    },
    CopyPrefix {
        tenant: String,
        from: String,
        to: String,
        through: u64,
        metadata: Map<String, Value>,
    },
    Delete {
        tenant: String,
        execution: String,
    },
    Truncate {
        tenant: String,
        execution: String,
        through: u64,
    },
    SaveSnapshot {
        tenant: String,
        execution: String,
        snapshot: Snapshot,
    },
    LoadSnapshot {
        tenant: String,
        execution: String,
    },
    Concurrent {
        requests: Vec<Request>,
    },
    Settle {},
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Reply {
    Done {},
    Events {
        events: Vec<Event>,
    },
    Executions {
        executions: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        next_cursor: Option<String>,
    },
    Snapshot {
        snapshot: Option<Snapshot>,
    },
    Concurrent {
        #[serde(serialize_with = "as_envelopes")]
        replies: Vec<Result<Reply, Error>>,
    },
    /// The reply has the right shape, but what it holds is no event or snapshot. That is damaged
    /// data, which is the store's fault and not the adapter's.
    Damaged(Value),
    /// A reply as an adapter wrote it, with any members that the protocol does not know.
    #[serde(serialize_with = "without_the_text")]
    Written {
        reply: Box<Reply>,
        text: String,
    },
}

fn without_the_text<S: serde::Serializer>(
    reply: &Reply,
    _: &str,
    out: S,
) -> Result<S::Ok, S::Error> {
    reply.serialize(out)
}

#[derive(Deserialize)]
struct Events<T> {
    events: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Executions {
    executions: Vec<String>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct Latest {
    snapshot: Option<Map<String, Value>>,
}

impl Reply {
    pub const DONE: Self = Self::Done {};

    pub fn parse(request: &Request, body: &str) -> serde_json::Result<Self> {
        Ok(match Self::parse_known(request, body)? {
            reply @ Self::Concurrent { .. } => reply,
            reply if body == "{}" => reply,
            reply => Self::Written { reply: Box::new(reply), text: body.to_owned() },
        })
    }

    /// Without the text that it was read from.
    pub fn bare(self) -> Self {
        if let Self::Written { reply, .. } = self { *reply } else { self }
    }

    fn parse_known(request: &Request, body: &str) -> serde_json::Result<Self> {
        Ok(match request {
            Request::Read { .. } | Request::Poll { .. } => match serde_json::from_str(body) {
                Ok(Events { events }) => Self::Events { events },
                Err(_) => {
                    let Events { events } = serde_json::from_str(body)?;
                    let events = events.into_iter().map(with_integers).collect();
                    Vec::deserialize(&events)
                        .map_or(Self::Damaged(events), |events| Self::Events { events })
                }
            },
            Request::List { .. } | Request::ListPage { .. } => {
                let Executions { executions, next_cursor } = serde_json::from_str(body)?;
                Self::Executions { executions, next_cursor }
            }
            Request::LoadSnapshot { .. } => {
                let snapshot = serde_json::from_str::<Latest>(body)?
                    .snapshot
                    .map_or(Value::Null, with_integers);
                Option::deserialize(&snapshot)
                    .map_or(Self::Damaged(snapshot), |snapshot| Self::Snapshot { snapshot })
            }
            Request::Concurrent { requests } => {
                Self::Concurrent { replies: parse_replies(requests, body, Self::parse)? }
            }
            _ => Self::DONE,
        })
    }
}

/// `1000.0` is the number 1000, as some JSON writers spell it.
fn with_integers(members: Map<String, Value>) -> Value {
    members
        .into_iter()
        .map(|(key, value)| (key, crate::shared::json::integer(&value).map_or(value, Value::from)))
        .collect()
}
