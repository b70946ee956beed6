//! The client side of the adapter protocol.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::envelope::{id_of, parse_line};
use super::process::Process;
use super::{Answer, Error, Hello, Link, Lost, Open, PROTOCOL, Protocol};
use crate::text::{excerpt, show};

pub(super) struct Adapter<P: Protocol> {
    process: Process,
    hello: Hello,
    terms: P::Terms,
    /// For `hello` and `open`, which are never hurried.
    timeout: Option<Duration>,
    sent: u64,
    /// The ids of the requests without a reply, oldest first.
    unanswered: VecDeque<u64>,
    /// No reply is wanted to this request, or to any before it.
    forgotten: u64,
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
struct Greeting<Terms> {
    protocol: u32,
    #[serde(flatten)]
    terms: Terms,
    #[serde(flatten)]
    hello: Hello,
}

impl<P: Protocol> Adapter<P> {
    pub fn start(command: &[String], timeout: Option<Duration>) -> Result<Self, Lost> {
        let process = Process::spawn(command).map_err(|error| {
            Lost::Broken(format!("the adapter {} did not start: {error}", show(command)))
        })?;
        let mut adapter = Self {
            process,
            hello: Hello::default(),
            terms: P::Terms::default(),
            timeout,
            sent: 0,
            unanswered: VecDeque::new(),
            forgotten: 0,
            proven: false,
            open_unanswered: false,
        };
        let request = json!({ "op": "hello", "protocol": PROTOCOL, "suite": P::NAME });
        adapter.write(&request);
        let not_served = |cause: &str| {
            Lost::NotServed(format!(
                "the adapter does not serve the {} suite: {}",
                P::NAME,
                excerpt(cause)
            ))
        };
        let greeting = match adapter
            .read(&request, timeout, |body| serde_json::from_str::<Greeting<P::Terms>>(body))
        {
            Ok(Err(Error::Refused(cause))) => return Err(not_served(&cause)),
            answer => adapter.essential(&request, answer)?,
        };
        if greeting.protocol != PROTOCOL {
            return Err(adapter.broken(
                &request,
                &format!("it speaks protocol {}, and Tenter {PROTOCOL}", greeting.protocol),
            ));
        }
        P::check_terms(&greeting.terms).map_err(|cause| not_served(&cause))?;
        adapter.terms = greeting.terms;
        adapter.hello = greeting.hello;
        Ok(adapter)
    }

    fn write(&mut self, request: &impl Serialize) {
        self.sent += 1;
        self.unanswered.push_back(self.sent);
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
        let id = self.unanswered.pop_front().unwrap_or_default();
        let line = self.process.read_line(timeout);
        let reply = line.and_then(|line| parse_line(line, id, parse).map_err(Lost::Broken));
        self.explained(request, reply)
    }

    /// Adds the request and the adapter's log to any trouble.
    fn explained<T>(
        &mut self,
        request: &impl Serialize,
        reply: Result<Result<T, Error>, Lost>,
    ) -> Result<Result<T, Error>, Lost> {
        match reply {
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

impl<P: Protocol> Link<P> for Adapter<P> {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn terms(&self) -> &P::Terms {
        &self.terms
    }

    fn open(&mut self, open: &Open) -> Result<(), Lost> {
        if self.open_unanswered {
            self.await_open()?;
        }
        let mut request = Value::from(open.more.clone());
        request["op"] = "open".into();
        request["space"] = open.space.as_str().into();
        request["dir"] = open.dir.to_string_lossy().into();
        request["fresh"] = open.fresh.into();
        self.write(&request);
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

    fn receive_any(
        &mut self,
        requests: &[&P::Request],
        wait: Duration,
    ) -> Result<Option<(usize, Answer<P>)>, Lost> {
        if std::mem::take(&mut self.open_unanswered) {
            self.await_open()?;
        }
        let line = loop {
            match self.process.read_line(Some(wait)) {
                Ok(line) if id_of(line).is_some_and(|id| id <= self.forgotten) => {}
                Ok(line) => break line.to_vec(),
                Err(Lost::Hung(_)) => return Ok(None),
                Err(lost) => return self.explained(&requests, Err(lost)).map(|_: Answer<P>| None),
            }
        };
        // A line with no known id is reported as a bad reply to the oldest request.
        let claimed = id_of(&line);
        let place = self.unanswered.iter().position(|id| Some(*id) == claimed).unwrap_or(0);
        let (Some(id), Some(request)) = (self.unanswered.remove(place), requests.get(place)) else {
            return Err(self.broken(&requests, "it replied to no request"));
        };
        let reply = parse_line(&line, id, |body| P::parse_reply(request, body));
        self.explained(request, reply.map_err(Lost::Broken)).map(|answer| Some((place, answer)))
    }

    fn forget_replies(&mut self) {
        self.unanswered.clear();
        self.forgotten = self.sent;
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
