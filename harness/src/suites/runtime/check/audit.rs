//! The trail that a runtime with `audit` keeps: denials in the log, and facts folded into the state.

use serde_json::{Map, Value};
use tenter_engine::text::show;
use tenter_kernel::Event;

use super::execution::{Address, Execution};
use super::rulings::Must;
use super::standing::{Origin, Standing};
use super::{Judged, Turn, wrong};
use crate::json::{MAX_INTEGER, integer, same};
use crate::suites::runtime::Requirement::{self, *};
use crate::suites::runtime::messages::{Outcome, What};
use crate::suites::runtime::{Capability, Reply, Request};

/// Each of these keys holds one entry for each event of its type.
const LISTS: [(&str, &str, Requirement); 4] = [
    ("_denials", "EFFECT_DENIED", DenialJournaled),
    ("_executionDenials", "EXECUTION_DENIED", DenialJournaled),
    ("_timers", "TIMER_FIRED", ReservedKeys),
    ("_migrations", "EXECUTION_MIGRATED", ReservedKeys),
];

impl Turn<'_> {
    pub(super) fn check_audit(&self, target: &Address, reply: &Reply) -> Judged {
        let Some(execution) = self.audited(target) else {
            return Ok(());
        };
        match (self.request, &reply.state) {
            (Request::Resume(_) | Request::Cancel(_), _) if !execution.is_wild => {
                self.check_denial_is_written(reply)
            }
            (Request::Query(_), Some(state)) if !execution.is_doctored => {
                check_folds(execution, &state.variables)
            }
            _ => Ok(()),
        }
    }

    /// An erased owner and one who cannot be restored call for different remedies.
    pub(super) fn check_reason(&self, address: &Address, reason: &Value) -> Judged {
        let Some(execution) = self.audited(address) else {
            return Ok(());
        };
        let marker = match (self.standing_of(address, execution), &execution.origin) {
            // Without its keys, a runtime cannot tell that one was destroyed.
            (_, Origin::Named { key_age: Some(_), .. }) if !self.world.config.crypto => None,
            (Standing::Lost(ShreddedDenies), _) => Some("principalShredded"),
            (Standing::Lost(UnresolvedDenies), Origin::Named { digest: Some(_), .. }) => {
                Some("delegationUnresolved")
            }
            (Standing::Lost(UnresolvedDenies), Origin::Ref(_)) => Some("principalUnresolved"),
            _ => None,
        };
        match marker.filter(|marker| !reason.as_str().is_some_and(|text| text.contains(marker))) {
            Some(marker) => wrong(DenialJournaled, format!("the reason {marker}"), show(reason)),
            None => Ok(()),
        }
    }

    fn audited(&self, address: &Address) -> Option<&Execution> {
        self.world.executions.get(address).filter(|_| self.world.has(Capability::Audit))
    }

    fn check_denial_is_written(&self, reply: &Reply) -> Judged {
        let is_due = self.ruling.must == Must::Deny
            && reply.outcome == Outcome::Denied
            && self.request.fault().is_none();
        let is_written = reply.seen.iter().any(
            |seen| matches!(&seen.what, What::Event { event } if event.event_type == "EXECUTION_DENIED"),
        );
        if is_due && !is_written {
            return wrong(DenialJournaled, "EXECUTION_DENIED in the log", "no event");
        }
        Ok(())
    }
}

fn check_folds(execution: &Execution, variables: &Map<String, Value>) -> Judged {
    let variable = |key| variables.get(key).unwrap_or(&Value::Null);
    if execution.is_wild {
        return check_first_start_counts(execution, variable("_input"));
    }
    for (key, event_type, requirement) in LISTS {
        let count = events_of(execution, event_type).count();
        if variable(key).as_array().map_or(0, Vec::len) != count {
            return wrong(requirement, format!("{key} with {count} entries"), show(variable(key)));
        }
    }
    check_resources(execution, variable("_resources"))
}

/// A planted log may hold a second start, which must not begin the execution again.
fn check_first_start_counts(execution: &Execution, input: &Value) -> Judged {
    let is_migrated = events_of(execution, "EXECUTION_MIGRATED").next().is_some();
    let first = execution.log.first().map(|(first, _)| first);
    let start = first.filter(|first| first.event_type == "EXECUTION_STARTED");
    match start.and_then(|start| start.payload.get("input")).filter(|_| !is_migrated) {
        Some(given) if !same(given, input) => {
            wrong(ReservedKeys, format!("_input {}", show(given)), show(input))
        }
        _ => Ok(()),
    }
}

/// A successor's sums may include its predecessors', so each is only a lower bound.
fn check_resources(execution: &Execution, resources: &Value) -> Judged {
    let tripped = events_of(execution, "QUOTA_EXCEEDED").last().map(|trip| &trip.payload["level"]);
    if tripped != resources["exceeded"].get("level") {
        let expected = format!("_resources.exceeded.level {}", show(&tripped));
        return wrong(BudgetAttributed, expected, show(resources));
    }
    for dimension in ["tokens", "costUsd", "ms"] {
        let sum = events_of(execution, "RESOURCE_METERED")
            .filter_map(|event| integer(&event.payload[dimension]))
            .fold(0, |sum: i64, amount| sum.saturating_add(amount.max(0)).min(MAX_INTEGER));
        if resources[dimension].as_f64().unwrap_or(0.0) < sum as f64 {
            let expected = format!("_resources.{dimension} of at least {sum}");
            return wrong(BudgetDurable, expected, show(resources));
        }
    }
    Ok(())
}

fn events_of<'a>(execution: &'a Execution, event_type: &'a str) -> impl Iterator<Item = &'a Event> {
    execution.log.iter().map(|(event, _)| event).filter(move |event| event.event_type == event_type)
}
