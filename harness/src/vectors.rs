//! Known-answer vectors. Each becomes a case, after its answer is checked against the rules, so a
//! vector can never demand what the checker would call a violation.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Suite;
use crate::authorizer::{
    self, AccessPolicy, Action, Caller, Claims, Configuration, Identity, Lifecycle, TokenUse,
};
use crate::case::{AnyCase, Case, parse_json};
use crate::engine::Checked;
use crate::requirement::Requirement;
use crate::runtime::messages::{Call, Config, Plant, Planted};
use crate::runtime::{self, reserved_keys};
use crate::text::show;

const WORKFLOW: &str = "wf";
const SECRET: &str = "vector-secret-0123456789abcdefghi";

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kind {
    Tokens,
    Refs,
    Policy,
    Folds,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the members are named so that they are not reported as unknown")]
struct File<T> {
    version: u32,
    kind: Kind,
    #[serde(rename = "$schema")]
    schema: Option<String>,
    vectors: Vec<T>,
}

/// Declares a kind of vector: the members that all have, and its own.
macro_rules! vectors {
    ($($name:ident { $($(#[$note:meta])* $field:ident: $kind:ty),* })*) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[expect(dead_code, reason = "the labels are for readers")]
        struct $name { id: String, class: String, requirement: Requirement, about: String, valid: bool, $($(#[$note])* $field: $kind),* }
    )*};
}

vectors! {
    TokenVector { secret: String, token: Value, actor: Option<String>, tool_id: String, resource: Option<String>, now: i64 }
    RefVector { secret: String, #[serde(rename = "ref")] reference: String, token: Option<Value> }
    PolicyVector { access: Option<AccessPolicy>, action: Action, principal: Option<Identity>, owner: Option<Identity>, parent_owner: Option<Identity> }
    FoldVector { events: Vec<Planted>, variables: Map<String, Value> }
}

/// Each vector's id and case.
pub(crate) fn cases(kind: Kind, text: &str) -> Result<Vec<(String, AnyCase)>, String> {
    match kind {
        Kind::Tokens => {
            convert(text, |vector: TokenVector| (vector.id.clone(), token_case(vector)))
        }
        Kind::Refs => convert(text, |vector: RefVector| (vector.id.clone(), ref_case(vector))),
        Kind::Policy => {
            convert(text, |vector: PolicyVector| (vector.id.clone(), policy_case(vector)))
        }
        Kind::Folds => convert(text, |vector: FoldVector| (vector.id.clone(), fold_case(vector))),
    }
}

fn convert<T: DeserializeOwned>(
    text: &str,
    to_case: fn(T) -> (String, Result<AnyCase, String>),
) -> Result<Vec<(String, AnyCase)>, String> {
    let named = |(id, case): (String, Result<AnyCase, String>)| {
        case.map_err(|cause| format!("vector {}: {cause}", show(&id))).map(|case| (id, case))
    };
    parse_json::<File<T>>(text)?.vectors.into_iter().map(to_case).map(named).collect()
}

fn configure(secret: &str, tool: &str, access: Option<AccessPolicy>) -> authorizer::Step {
    authorizer::Step::Configure(Configuration {
        secret: secret.into(),
        grants: [(WORKFLOW.into(), vec![tool.into()])].into(),
        rules: Vec::new(),
        access,
    })
}

fn token_case(vector: TokenVector) -> Result<AnyCase, String> {
    let principal = Some(Caller {
        actor: vector.actor,
        delegation: Some(TokenUse::literal(vector.token)),
        ..Caller::default()
    });
    let setup = configure(&vector.secret, &vector.tool_id, None);
    let question = authorizer::Step::Authorize {
        workflow_id: WORKFLOW.into(),
        tool_id: vector.tool_id,
        resource: vector.resource,
        principal,
        now: vector.now,
    };
    authorizer_case(vec![setup, question], vector.valid)
}

fn ref_case(vector: RefVector) -> Result<AnyCase, String> {
    let mut steps = vec![configure(&vector.secret, "deploy", None)];
    if let Some(token) = vector.token {
        let claims = Claims::verified(&token, &vector.secret)
            .filter(|claims| claims.to_ref(&vector.secret) == vector.reference);
        let actor = Some(claims.ok_or("`ref` is not the ref of `token`")?.issued_to);
        steps.push(authorizer::Step::ToRef {
            principal: Caller {
                actor,
                delegation: Some(TokenUse::literal(token)),
                ..Caller::default()
            },
        });
    }
    steps.push(authorizer::Step::FromRef { reference: vector.reference, original: None });
    authorizer_case(steps, vector.valid)
}

fn policy_case(vector: PolicyVector) -> Result<AnyCase, String> {
    let PolicyVector { access, action, principal, owner, parent_owner, valid, .. } = vector;
    let question =
        Lifecycle { action, workflow_id: WORKFLOW.into(), principal, owner, parent_owner };
    authorizer_case(
        vec![configure(SECRET, "deploy", access), authorizer::Step::AuthorizeLifecycle(question)],
        valid,
    )
}

fn authorizer_case(steps: Vec<authorizer::Step>, valid: bool) -> Result<AnyCase, String> {
    authorizer::AuthorizerSuite::validate(&steps).map_err(|(_, cause)| cause)?;
    match authorizer::known_answer(&steps) {
        Some(answer) if answer == valid => {
            Ok(AnyCase::Authorizer(Case::new(Suite::Authorizer, steps)))
        }
        Some(answer) => Err(format!("`valid` is {valid}, and the rules give {answer}")),
        None => Err("the rules permit both answers".into()),
    }
}

fn fold_case(vector: FoldVector) -> Result<AnyCase, String> {
    let plant = Plant {
        execution: "run".into(),
        workflow_id: WORKFLOW.into(),
        events: vector.events,
        tenant: None,
    };
    let folded = reserved_keys(plant.envelopes().first().ok_or("`events` is empty")?);
    if folded != vector.variables {
        return Err(format!("`variables` differs from what the rules give: {}", show(&folded)));
    }
    let config = Config {
        secret: SECRET.into(),
        flows: [(WORKFLOW.into(), Vec::new())].into(),
        ..Config::default()
    };
    let query = Call { execution: plant.execution.clone(), ..Call::default() };
    let steps = vec![
        runtime::Step::Configure(Box::new(config)),
        runtime::Step::Plant(plant),
        runtime::Step::Query(query),
    ];
    Ok(AnyCase::Runtime(Case {
        checks: vec![Requirement::ReservedKeys],
        ..Case::new(Suite::Runtime, steps)
    }))
}
