//! Tenter's test of the store. Both functions return the length of the shrunk case, if one fails.

use serde_json::Value;
use tenter::{Certify, Report, Suite, Verdict};

use crate::store::MemoryStore;
use crate::{Attempt, Fallible, work};

pub fn in_process(attempt: &Attempt) -> Fallible<Option<u64>> {
    let fault = attempt.fault;
    let report = run(Certify::store(move || MemoryStore::new(fault)), attempt)?;
    let shrunk = shrunk(&report)?;
    // Both tools are counted at the store, so Tenter must have judged all that was counted.
    if shrunk.is_none() && report.steps() != work::totals().steps {
        return Err("the step counts disagree".into());
    }
    Ok(shrunk)
}

pub fn through_adapter(attempt: &Attempt, command: &[String]) -> Fallible<Option<u64>> {
    shrunk(&run(Certify::command(Suite::Store, command), attempt)?)
}

fn run(certify: Certify, attempt: &Attempt) -> Fallible<Report> {
    let certify = certify.seed(attempt.seed).cases(attempt.cases.into()).jobs(1);
    Ok(certify.generated_only().fail_fast().run()?)
}

fn shrunk(report: &Report) -> Fallible<Option<u64>> {
    match report.verdict() {
        Verdict::Error => Err(report.to_string().into()),
        Verdict::Fail => {
            let json = serde_json::to_value(report)?;
            let failures = json["failures"].as_array().ok_or("the report has no failures")?;
            // No fault is a crash, so a crash is a bug in the benchmark and not a find.
            if failures.iter().any(|failure| failure["requirement"] == "store.no-crash") {
                return Err(report.to_string().into());
            }
            Ok(failures.iter().map(|failure| &failure["steps"]).filter_map(Value::as_u64).min())
        }
        _ => Ok(None),
    }
}
