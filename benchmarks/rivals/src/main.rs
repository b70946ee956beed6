//! Runs one tool once on one store, and prints what it did as a line of JSON.

mod certify;
mod fault;
mod machine;
mod store;
mod work;

use std::error::Error;

use serde_json::json;

use fault::Fault;

const USAGE: &str = "usage: tenter-rivals TOOL FAULT SEED CASES [MOST_TRANSITIONS | ADAPTER...]";

type Fallible<T> = Result<T, Box<dyn Error>>;

struct Attempt {
    fault: Fault,
    seed: u64,
    cases: u32,
}

fn main() -> Fallible<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [tool, fault, seed, cases, rest @ ..] = arguments.as_slice() else {
        return Err(USAGE.into());
    };
    let fault = serde_json::from_value(json!(fault))?;
    let attempt = Attempt { fault, seed: seed.parse()?, cases: cases.parse()? };
    let shrunk = match (tool.as_str(), rest) {
        ("tenter", []) => certify::in_process(&attempt)?,
        ("tenter", command) => certify::through_adapter(&attempt, command)?,
        ("proptest-steps", [most]) => machine::run::<false>(&attempt, most.parse()?)?,
        ("proptest-invariant", [most]) => machine::run::<true>(&attempt, most.parse()?)?,
        _ => return Err(USAGE.into()),
    };
    println!("{}", json!({ "shrunk": shrunk, "work": work::totals() }));
    Ok(())
}
