//! A reply line: its id, and `ok` or `error`.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Error;
use crate::text::excerpt;

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<u64>,
    #[serde(borrow)]
    ok: Option<&'a RawValue>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    kind: Value,
    #[serde(default)]
    message: Value,
    #[serde(flatten)]
    more: Map<String, Value>,
}

impl Failure {
    /// All that it says, since any of it may give data away.
    fn text(self) -> String {
        let message = match self.message {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        if self.more.is_empty() { message } else { format!("{message} {}", Value::from(self.more)) }
    }
}

impl Envelope<'_> {
    /// The answer inside, or what is wrong with its shape.
    fn unpack<T>(
        self,
        parse: impl FnOnce(&str) -> serde_json::Result<T>,
    ) -> serde_json::Result<Result<T, Error>> {
        match (self.ok, self.error) {
            (Some(body), None) if body.get().starts_with('{') => parse(body.get()).map(Ok),
            (None, Some(failure)) => {
                let kind = failure.kind.clone();
                serde_json::from_value(json!({ "kind": kind, "message": failure.text() })).map(Err)
            }
            _ => Err(serde::de::Error::custom(
                "it needs an object at `ok` or at `error`, and not at both",
            )),
        }
    }
}

/// The answers in the reply to several requests that were sent as one.
pub fn parse_replies<R, T>(
    requests: &[R],
    body: &str,
    parse: impl Fn(&R, &str) -> serde_json::Result<T>,
) -> serde_json::Result<Vec<Result<T, Error>>> {
    #[derive(Deserialize)]
    struct Replies<'a> {
        #[serde(borrow)]
        replies: Vec<Envelope<'a>>,
    }
    let Replies { replies } = serde_json::from_str(body)?;
    if replies.len() != requests.len() {
        return Err(serde::de::Error::invalid_length(replies.len(), &"one reply for each request"));
    }
    let pairs = replies.into_iter().zip(requests);
    pairs.map(|(reply, request)| reply.unpack(|body| parse(request, body))).collect()
}

/// Writes what [`parse_replies`] reads at `replies`.
pub fn as_envelopes<S: Serializer>(
    answers: &[Result<impl Serialize, Error>],
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(answers.iter().map(|answer| match answer {
        Ok(reply) => json!({ "ok": reply }),
        Err(error) => json!({ "error": error }),
    }))
}

/// Reads one reply line, or says what is wrong with it.
pub fn parse_line<T>(
    line: &[u8],
    id: u64,
    parse: impl FnOnce(&str) -> serde_json::Result<T>,
) -> Result<Result<T, Error>, String> {
    let wrong = |what: &str, cause: &dyn std::fmt::Display| {
        format!(
            "{what} ({}): {}",
            excerpt(&cause.to_string()),
            excerpt(&String::from_utf8_lossy(line))
        )
    };
    let not_a_reply = "it printed something other than a reply; logs belong on standard error";
    if !line.trim_ascii_start().starts_with(b"{") {
        return Err(wrong(not_a_reply, &"not a JSON object"));
    }
    let envelope: Envelope<'_> =
        serde_json::from_slice(line).map_err(|error| wrong(not_a_reply, &error))?;
    if envelope.id != Some(id) {
        return Err(wrong("the reply has the wrong id", &format_args!("expected {id}")));
    }
    envelope.unpack(parse).map_err(|error| wrong("the reply has the wrong shape", &error))
}

/// The id that a line claims, if it is a reply at all.
pub(super) fn id_of(line: &[u8]) -> Option<u64> {
    serde_json::from_slice::<Envelope<'_>>(line).ok()?.id
}
