//! The client side of the adapter protocol.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::process::Process;
use super::{Answer, Error, Hello, Link, Lost, Open, PROTOCOL, Protocol};
use crate::Suite;
use crate::text::{excerpt, show};

pub(crate) struct Adapter {
    process: Process,
    hello: Hello,
    /// For `hello` and `open`, which are never hurried.
    timeout: Option<Duration>,
    sent: u64,
    answered: u64,
    /// Whether an `open` has succeeded. Later ones are not waited for.
    proven: bool,
    open_unanswered: bool,
}

#[derive(Serialize)]
struct Numbered<'a, T> {
    id: u64,
    #[serde(flatten)]
    request: &'a T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Greeting {
    protocol: u32,
    runtime_protocol: Option<u32>,
    #[serde(flatten)]
    hello: Hello,
}

impl Adapter {
    pub fn start<P: Protocol>(command: &[String], timeout: Option<Duration>) -> Result<Self, Lost> {
        let process = Process::spawn(command).map_err(|error| {
            Lost::Broken(format!("the adapter {} did not start: {error}", show(command)))
        })?;
        let mut adapter = Self {
            process,
            hello: Hello::default(),
            timeout,
            sent: 0,
            answered: 0,
            proven: false,
            open_unanswered: false,
        };
        let request = json!({ "op": "hello", "protocol": PROTOCOL, "suite": P::SUITE });
        adapter.write(&request);
        let not_served = |cause: &str| {
            Lost::NotServed(format!(
                "the adapter does not serve the {} suite: {}",
                P::SUITE,
                excerpt(cause)
            ))
        };
        let greeting =
            match adapter.read(&request, timeout, |body| serde_json::from_str::<Greeting>(body)) {
                Ok(Err(Error::Refused(cause))) => return Err(not_served(&cause)),
                answer => adapter.essential(&request, answer)?,
            };
        if greeting.protocol != PROTOCOL {
            return Err(adapter.broken(
                &request,
                &format!("it speaks protocol {}, and Tenter {PROTOCOL}", greeting.protocol),
            ));
        }
        if P::SUITE == Suite::Runtime
            && greeting.runtime_protocol != Some(crate::runtime::RUNTIME_PROTOCOL)
        {
            return Err(not_served("its reply to `hello` lacks `runtimeProtocol: 1`"));
        }
        adapter.hello = greeting.hello;
        Ok(adapter)
    }

    fn write(&mut self, request: &impl Serialize) {
        self.sent += 1;
        // Requests are plain data, and a vector takes any bytes.
        serde_json::to_writer(&mut self.process.outgoing, &Numbered { id: self.sent, request })
            .ok();
        self.process.outgoing.push(b'\n');
    }

    fn read<T>(
        &mut self,
        request: &impl Serialize,
        timeout: Option<Duration>,
        parse: impl FnOnce(&str) -> serde_json::Result<T>,
    ) -> Result<Result<T, Error>, Lost> {
        self.answered += 1;
        let id = self.answered;
        match self
            .process
            .read_line(timeout)
            .and_then(|line| parse_line(line, id, parse).map_err(Lost::Broken))
        {
            Ok(Err(error @ Error::Unavailable(_))) => {
                Err(self.broken(request, &excerpt(&error.to_string())))
            }
            Err(Lost::Broken(cause)) => Err(self.broken(request, &cause)),
            Err(Lost::Died(cause)) => Err(Lost::Died(cause + &self.process.log_tail())),
            other => other,
        }
    }

    /// Nothing can be judged without a good answer to this request.
    fn essential<T>(
        &mut self,
        request: &Value,
        answer: Result<Result<T, Error>, Lost>,
    ) -> Result<T, Lost> {
        match answer {
            Ok(Ok(body)) => Ok(body),
            Ok(Err(error)) => Err(self.broken(request, &excerpt(&error.to_string()))),
            Err(Lost::Died(cause)) => Err(Lost::Broken(failed_on(request, &cause))),
            Err(hung @ Lost::Hung(_)) => {
                Err(self.broken(request, &format!("{hung}; does it flush its output?")))
            }
            Err(lost) => Err(lost),
        }
    }

    fn broken(&mut self, request: &impl Serialize, cause: &str) -> Lost {
        let lost = Lost::Broken(failed_on(request, cause) + &self.process.log_tail());
        self.process.kill();
        lost
    }

    fn await_open(&mut self) -> Result<(), Lost> {
        let request = json!({ "op": "open" });
        match self.read(&request, self.timeout, |_| Ok(())) {
            Ok(Err(error @ Error::Internal(_))) if self.proven => {
                Err(Lost::Died(format!("on `open`, {}", excerpt(&error.to_string()))))
            }
            Err(lost) if self.proven => Err(lost),
            answer => self.essential(&request, answer),
        }
    }
}

impl<P: Protocol> Link<P> for Adapter {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn open(&mut self, open: &Open) -> Result<(), Lost> {
        if self.open_unanswered {
            self.await_open()?;
        }
        self.write(&json!({ "op": "open", "space": open.space, "dir": open.dir.to_string_lossy(), "fresh": open.fresh }));
        self.open_unanswered = self.proven;
        if self.proven {
            self.process.flush();
            return Ok(());
        }
        self.await_open().inspect(|()| self.proven = true)
    }

    fn send(&mut self, request: &P::Request) {
        self.write(request);
    }

    fn receive(
        &mut self,
        request: &P::Request,
        timeout: Option<Duration>,
    ) -> Result<Answer<P>, Lost> {
        if std::mem::take(&mut self.open_unanswered) {
            self.await_open()?;
        }
        self.read(request, timeout, |body| P::parse_reply(request, body))
    }

    fn flush(&mut self) {
        self.process.flush();
    }

    fn kill(&mut self) {
        self.process.kill();
    }
}

fn failed_on(request: &impl Serialize, cause: &str) -> String {
    format!("the adapter failed on {}: {cause}", show(request))
}

#[derive(Deserialize)]
pub(crate) struct Envelope<'a> {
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
}

impl Envelope<'_> {
    /// The answer inside, or what is wrong with its shape.
    pub fn unpack<T>(
        self,
        parse: impl FnOnce(&str) -> serde_json::Result<T>,
    ) -> serde_json::Result<Result<T, Error>> {
        match (self.ok, self.error) {
            (Some(body), None) if body.get().starts_with('{') => parse(body.get()).map(Ok),
            (None, Some(Failure { kind, message })) => serde_json::from_value(
                json!({ "kind": kind, "message": message.as_str().unwrap_or_default() }),
            )
            .map(Err),
            _ => Err(serde::de::Error::custom(
                "it needs an object at `ok` or at `error`, and not at both",
            )),
        }
    }
}

/// Reads one reply line, or says what is wrong with it.
pub(crate) fn parse_line<T>(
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
