//! The requests and replies of the `service` suite.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenter_engine::Error;
use tenter_engine::subject::{as_envelopes, parse_replies};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub(crate) enum Request {
    Call(Invocation),
    Settle {},
    Concurrent { requests: Vec<Request> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Invocation {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    pub operation: String,
    pub args: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Reply {
    Result {
        result: Value,
        /// Members that the protocol does not know. They are only searched for markers.
        #[serde(flatten)]
        beside: Map<String, Value>,
    },
    Concurrent {
        #[serde(serialize_with = "as_envelopes")]
        replies: Vec<Result<Reply, Error>>,
    },
    Done {},
}

/// A call's `result`, or its error.
pub(crate) type Answer = Result<Value, Error>;

impl Reply {
    pub fn parse(request: &Request, body: &str) -> serde_json::Result<Self> {
        Ok(match request {
            Request::Call(_) => {
                let mut members: Map<String, Value> = serde_json::from_str(body)?;
                let result = members.remove("result");
                if result.is_none() && !members.is_empty() {
                    return Err(serde::de::Error::missing_field("result"));
                }
                Self::Result { result: result.unwrap_or_default(), beside: members }
            }
            Request::Settle {} => Self::Done {},
            Request::Concurrent { requests } => {
                Self::Concurrent { replies: parse_replies(requests, body, Self::parse)? }
            }
        })
    }

    pub fn of(result: Value) -> Self {
        Self::Result { result, beside: Map::new() }
    }

    /// For each call that it answers: the answer, and what stood beside it.
    pub fn answers(reply: Result<Self, Error>) -> Vec<(Answer, Value)> {
        match reply {
            Ok(Self::Result { result, beside }) => vec![(Ok(result), beside.into())],
            Ok(Self::Concurrent { replies }) => {
                replies.into_iter().flat_map(Self::answers).collect()
            }
            Ok(Self::Done {}) => Vec::new(),
            Err(error) => vec![(Err(error), Value::Null)],
        }
    }
}

/// What an answer is compared by, if it is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum AnswerKind {
    Success,
    Conflict,
    Denied,
    Refused,
    NotFound,
    Internal,
}

impl AnswerKind {
    pub fn of(answer: &Answer) -> Self {
        match answer {
            Ok(_) => Self::Success,
            Err(Error::Conflict(_)) => Self::Conflict,
            Err(Error::Denied(_)) => Self::Denied,
            Err(Error::Refused(_)) => Self::Refused,
            Err(Error::NotFound(_)) => Self::NotFound,
            Err(Error::Internal(_) | Error::Unavailable(_)) => Self::Internal,
        }
    }
}
