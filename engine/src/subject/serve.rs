//! The server side of the adapter protocol, for subjects written in Rust.

use std::io::{self, BufRead, BufReader, BufWriter, Write};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Error, Handler, Hello, Open, PROTOCOL, Protocol};

#[derive(Deserialize)]
struct Head {
    id: u64,
    op: String,
    suite: Option<String>,
}

#[derive(Serialize)]
struct Greeting<Terms> {
    protocol: u32,
    #[serde(flatten)]
    hello: Hello,
    #[serde(flatten)]
    terms: Terms,
}

#[derive(Serialize)]
struct Reply<T> {
    id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    ok: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

/// Answers requests from standard input until it ends.
pub fn serve<P: Protocol>(handler: &mut dyn Handler<P>) -> io::Result<()> {
    let (mut input, mut output) =
        (BufReader::with_capacity(1 << 16, io::stdin()), BufWriter::new(io::stdout()));
    let mut line = String::new();
    while input.read_line(&mut line)? > 0 {
        let Head { id, op, suite } = serde_json::from_str(&line)?;
        match op.as_str() {
            "hello" => reply(&mut output, id, greet(handler, suite.as_deref()))?,
            "open" => reply(
                &mut output,
                id,
                parse_open(&line).and_then(|open| handler.open(&open)).map(|()| json!({})),
            )?,
            _ => reply(&mut output, id, parse(&line).and_then(|request| handler.handle(&request)))?,
        }
        line.clear();
    }
    Ok(())
}

fn greet<P: Protocol>(
    handler: &dyn Handler<P>,
    suite: Option<&str>,
) -> Result<serde_json::Value, Error> {
    if suite != Some(P::NAME) {
        return Err(Error::Refused(format!("this adapter serves the {} suite", P::NAME)));
    }
    Ok(json!(Greeting { protocol: PROTOCOL, hello: handler.hello(), terms: handler.terms() }))
}

fn parse_open(line: &str) -> Result<Open, Error> {
    let mut open: Open = parse(line)?;
    open.more.retain(|member, _| member != "id" && member != "op");
    Ok(open)
}

fn parse<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, Error> {
    serde_json::from_str(line).map_err(Error::internal)
}

/// Each reply is flushed, so that a later crash is not blamed on this request.
fn reply(
    output: &mut impl Write,
    id: u64,
    answer: Result<impl Serialize, Error>,
) -> io::Result<()> {
    let (ok, error) = answer.map_or_else(|error| (None, Some(error)), |body| (Some(body), None));
    serde_json::to_writer(&mut *output, &Reply { id, ok, error })?;
    output.write_all(b"\n")?;
    output.flush()
}
