//! `tenter doctor`: a short walk through the protocol, with advice in place of a verdict.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use tenter_engine::report::{Ending, Exit, Report, Status};
use tenter_engine::text::visible;

use super::print;
use crate::{Certify, InputError, Suite, cases};

pub(super) fn run(
    named: Option<Suite>,
    timeout: Duration,
    command: &[String],
) -> Result<Exit, InputError> {
    let scenarios = cases::embedded()?;
    let (mut text, mut exit, mut declined) = (String::new(), None, Vec::new());
    for suite in named.map_or(Suite::ALL.to_vec(), |suite| vec![suite]) {
        let subject = Certify::command(suite, command).timeout(timeout);
        let report = subject.target.replay(&subject.options, &scenarios);
        let is_served = report.suites.iter().any(|run| run.subject != Default::default());
        if !is_served && report.errors.is_empty() {
            declined
                .extend(report.replayed.iter().flatten().next().map(|case| case.detail.clone()));
            continue;
        }
        text += &advice(suite, &report, is_served);
        exit = exit.filter(|exit| *exit != Exit::Passed).or(Some(report.exit()));
        if !is_served {
            break;
        }
    }
    if exit.is_none() {
        text = declined.iter().map(|cause| format!("wrong    {cause}\n")).collect();
    }
    print(&text).map(|_| exit.unwrap_or(Exit::Broken))
}

fn advice(suite: Suite, report: &Report, is_served: bool) -> String {
    let mut text = String::new();
    for subject in report.suites.iter().map(|run| &run.subject).filter(|_| is_served) {
        let list = |known: bool| {
            let names = subject
                .capabilities
                .iter()
                .filter(|name| suite.erased().capabilities().contains(name) == known);
            visible(&names.cloned().collect::<Vec<_>>().join(", "))
        };
        writeln!(
            text,
            "ok       it serves the {suite} suite as {} {}",
            visible(&subject.name),
            visible(&subject.version)
        )
        .ok();
        writeln!(
            text,
            "ok       capabilities: {}",
            Some(list(true)).filter(|list| !list.is_empty()).unwrap_or("none".into())
        )
        .ok();
        if !list(false).is_empty() {
            writeln!(
                text,
                "warning  Tenter ignores these capabilities; are they misspelt? {}",
                list(false)
            )
            .ok();
        }
    }
    let passed =
        report.replayed.iter().flatten().filter(|case| case.result == Ending::Passed).count();
    if passed > 0 {
        writeln!(text, "ok       {passed} scenarios and vectors pass").ok();
    }
    for error in &report.errors {
        writeln!(text, "wrong    {error}").ok();
    }
    let mut failures: Vec<_> = report.failures.iter().collect();
    failures.sort_by_key(|failure| (&failure.requirement, failure.steps));
    failures.dedup_by_key(|failure| &failure.requirement);
    for failure in failures {
        writeln!(text, "wrong    {}\n\n{}", failure.requirement, failure.to_text()).ok();
    }
    let mut locked: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for row in
        report.requirements.iter().filter(|row| is_served && row.status == Status::Unsupported)
    {
        locked.entry(&row.needs).or_default().push(&row.id);
    }
    for (needs, ids) in locked {
        writeln!(text, "more     {needs} would unlock {}", ids.join(", ")).ok();
    }
    if report.exit() == Exit::Passed {
        writeln!(text, "next     this is no verdict; `tenter certify {suite}` gives one").ok();
    }
    text
}
