//! The attacks that apply to each operation, and what `service.exercised` wants to see of it.

use tenter_engine::report::{Coverage, Goal, Reach};
use tenter_engine::requirement::Requirement as _;
use tenter_engine::text::excerpt;

use super::knowledge::Known;
use super::schema::Role;
use super::terms::{Kind, Offer};
use super::{Capability, Requirement, Shape};

pub(super) const FOREIGN_ID: &str = "foreign id";
pub(super) const FOREIGN_CURSOR: &str = "foreign cursor";
pub(super) const SAME_NAME: &str = "same name";
pub(super) const TENANT_FIELD: &str = "tenant field";
pub(super) const NO_TENANT: &str = "no tenant";
/// A call with nothing of anybody else's, while there is something to take.
pub(super) const OWN_VALUES: &str = "own values";

pub(super) const NO_SUCCESS: &str = "never succeeded for an owner";
pub(super) const NO_OUTSIDER: &str = "never answered an outsider while there was something to take";
pub(super) const NO_SIGHT: &str = "never showed an owner's text, or changed with an owner's write";
pub(super) const NO_EFFECT: &str = "wrote nothing that a read showed";
pub(super) const NO_CHANGE: &str = "no write changed any read";

pub(super) fn no_value(kind: &str) -> String {
    format!("never had a value for ref:{}", excerpt(kind))
}

pub(super) fn blank(shape: &Shape) -> Coverage {
    let operations = shape.terms.catalogue.operations.iter();
    let attacks = [FOREIGN_ID, FOREIGN_CURSOR, SAME_NAME, TENANT_FIELD, NO_TENANT, OWN_VALUES];
    let has_text = operations.clone().any(|operation| operation.has(Role::Text));
    let textless = "No operation takes text that can hold a marker, so none can be traced.";
    let mut coverage = Coverage {
        control: Requirement::Exercised.id().into(),
        attacks: attacks.map(String::from).into(),
        operations: operations
            .zip(&shape.terms.knowledge.operations)
            .map(|(one, known)| row(shape, one, known))
            .collect(),
        goals: vec![goal(NO_CHANGE, true)],
        remarks: (!has_text).then(|| textless.to_owned()).into_iter().collect(),
        ..Coverage::default()
    };
    shape.terms.remote.iter().for_each(|remote| remote.annotate(&mut coverage));
    coverage
}

fn row(shape: &Shape, operation: &Offer, known: &Known) -> Reach {
    let refs: Vec<_> = operation.takes.iter().filter_map(Kind::as_ref_kind).collect();
    let is_a_cursor = |kind: &&String| shape.terms.catalogue.cursors.contains(*kind);
    let attacks = [
        (FOREIGN_ID, !refs.iter().all(is_a_cursor)),
        (FOREIGN_CURSOR, refs.iter().any(is_a_cursor)),
        (SAME_NAME, operation.takes.len() > refs.len()),
        (TENANT_FIELD, operation.has(Role::Tenant)),
        (NO_TENANT, shape.capabilities.has(Capability::Anonymous)),
        (OWN_VALUES, true),
    ];
    let mut goals = vec![goal(NO_SUCCESS, true), goal(NO_OUTSIDER, true)];
    if !operation.reads {
        goals.push(goal(NO_EFFECT, false));
    } else if !operation.takes.is_empty() || operation.has(Role::Query) {
        // A read by a `unique` name alone is meant to tell of other tenants, and is not compared.
        let has_more = [Role::Ref, Role::Name, Role::Query].iter().any(|role| operation.has(*role));
        goals.push(goal(NO_SIGHT, has_more));
    }
    for kind in refs {
        // Without it the operation cannot be called, which is the first thing to say.
        let is_required = operation.requires.contains(&Kind::Ref(kind.clone()));
        goals.insert(if is_required { 0 } else { goals.len() }, goal(&no_value(kind), false));
    }
    Reach {
        name: operation.name.clone(),
        about: about(operation, known),
        witnesses: attacks
            .iter()
            .filter(|(_, applies)| *applies)
            .map(|(name, _)| (name.to_string(), 0))
            .collect(),
        goals,
        yields: known.gives.iter().cloned().collect(),
        works: known.has_succeeded,
        refusal: known.refusal.clone().filter(|_| !known.has_succeeded),
        ignored: operation.ignore.iter().map(|(path, _)| path.clone()).collect(),
        ..Reach::default()
    }
}

fn goal(lack: &str, required: bool) -> Goal {
    Goal { lack: lack.into(), required, met: false }
}

fn about(operation: &Offer, known: &Known) -> String {
    let taken = operation.schema.slots().into_iter().filter_map(|slot| match slot.role {
        Role::Ref => Some(format!("{} as ref:{}", slot.key, slot.kind)),
        Role::Name => Some(format!("{} as name:{}", slot.key, slot.kind)),
        Role::Unique => Some(format!("{} as unique:{}", slot.key, slot.kind)),
        Role::Query => Some(format!("{} as query", slot.key)),
        Role::Tenant => Some(format!("{} as tenant", slot.key)),
        Role::Text => None,
    });
    let clause = |verb: &str, mut items: Vec<String>| {
        items.sort();
        items.dedup();
        (!items.is_empty()).then(|| format!("{verb} {}", items.join(", ")))
    };
    let clauses = [
        Some(if operation.reads { "reads" } else { "writes" }.to_owned()),
        clause("takes", taken.collect()),
        clause("yields", known.gives.iter().cloned().collect()),
    ];
    clauses.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
