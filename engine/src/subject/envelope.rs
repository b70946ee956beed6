//! A reply line: its id, and `ok` or `error`.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Error;
use crate::text::excerpt;

#[derive(Deserialize)]
pub struct Envelope<'a> {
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
    pub fn unpack<T>(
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
