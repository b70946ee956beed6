//! What a query must show: the caller's own execution, and the reserved keys as the log gives them.

use serde_json::{Map, Value, json};
use tenter_engine::text::show;
use tenter_kernel::Event;

use super::execution::{Address, Birth};
use super::standing::Origin;
use super::{Judged, Turn, wrong};
use crate::json::same;
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::{Capability, Reply, Requirements};

/// `_principal`, `_parent` and `_chain`, each null where it must be absent.
pub(crate) fn reserved_keys(first: &Event) -> Map<String, Value> {
    let payload =
        if first.event_type == "EXECUTION_STARTED" { &first.payload } else { &Value::Null };
    let object = |value: Option<&Value>| {
        value.filter(|value| value.is_object() && first.event_type == "EXECUTION_STARTED").cloned()
    };
    let mut chain = None;
    if payload["chainId"].is_string() && payload["generation"].is_i64() {
        let members = ["chainId", "generation", "continuedFrom"]
            .into_iter()
            .filter_map(|key| Some((key, payload.get(key)?.clone())));
        chain = Some(members.collect());
    }
    let keys = [
        ("_principal", object(first.metadata.get("forkedBy")).or(object(payload.get("principal")))),
        ("_parent", payload["parent"].as_str().map(Value::from)),
        ("_chain", object(first.metadata.get("forkChain")).or(chain)),
    ];
    keys.into_iter().map(|(key, value)| (key.to_owned(), value.unwrap_or_default())).collect()
}

/// An ill-typed `continuedFrom` may be kept in `_chain`, or left out.
fn is_tidied(got: &Value, expected: &Value) -> bool {
    let mut tidied = expected.clone();
    let dropped = tidied.as_object_mut().and_then(|members| members.remove("continuedFrom"));
    dropped.is_some_and(|member| !member.is_string()) && same(got, &tidied)
}

impl Turn<'_> {
    pub(super) fn judge_state(&mut self, address: &Address, reply: &Reply) -> Judged {
        let Some((execution, (first, _))) = self
            .world
            .executions
            .get(address)
            .and_then(|execution| Some((execution, execution.log.first()?)))
        else {
            return Ok(());
        };
        let variable = |key: &str| {
            reply.state.as_ref().and_then(|state| state.variables.get(key)).unwrap_or(&Value::Null)
        };
        let mut namesakes = self
            .world
            .executions
            .iter()
            .filter(|(other, _)| other.1 == address.1 && *other != address)
            .peekable();
        let has_namesake = namesakes.peek().is_some();
        let has_own_input = !execution.is_wild && matches!(execution.birth, Birth::Started);
        if has_own_input && !same(variable("_input"), &execution.position.input) {
            let is_anothers =
                namesakes.any(|(_, other)| same(variable("_input"), &other.position.input));
            return wrong(
                if is_anothers { TenantIsolated } else { Progress },
                format!("_input {}", show(&execution.position.input)),
                show(variable("_input")),
            );
        }
        let mut shown = Requirements::NONE.with(TenantIsolated, has_namesake && has_own_input);
        // A doctored snapshot may show in a query. It is the effects that it must not reach.
        if self.world.has(Capability::Records) && !execution.is_doctored {
            // A successor may have encrypted what its predecessor held in the clear.
            let is_sealed = matches!(
                (&execution.origin, execution.birth),
                (Origin::Named { key_age: Some(_), .. } | Origin::Unknown, _)
                    | (Origin::Named { .. } | Origin::Damaged(_), Birth::Continued)
            ) && !first.metadata.contains_key("forkedBy");
            let rules = Requirements::from(ReservedKeys)
                .with(SurvivesMigration, execution.position.is_migrated);
            for (key, expected) in reserved_keys(first)
                .into_iter()
                .filter(|(key, _)| !(is_sealed && key == "_principal"))
            {
                if !same(variable(&key), &expected) && !is_tidied(variable(&key), &expected) {
                    return wrong(
                        rules,
                        format!("{key} {}", show(&expected)),
                        show(variable(&key)),
                    );
                }
            }
            if matches!(execution.birth, Birth::Forked { .. })
                && variable("_chain").get("chainId").is_some_and(|id| *id != address.1)
                && !execution.is_wild
            {
                return wrong(FreshChain, "a chain of the fork's own", show(variable("_chain")));
            }
            let fact = |approval: &Value| {
                json!([approval["actor"], approval["verifiedBy"], approval["on"]])
            };
            let logged: Vec<_> = execution
                .log
                .iter()
                .filter(|(event, _)| event.event_type == "APPROVAL_GRANTED")
                .map(|(event, _)| fact(&event.payload))
                .collect();
            if !execution.is_wild
                && logged
                    != variable("_approvals")
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(fact)
                        .collect::<Vec<_>>()
            {
                return wrong(
                    ApprovalRecorded,
                    format!("_approvals with {}", show(&logged)),
                    show(variable("_approvals")),
                );
            }
            shown =
                shown.union(rules).with(ApprovalRecorded, !logged.is_empty() && !execution.is_wild);
        }
        self.witness(shown);
        Ok(())
    }
}
