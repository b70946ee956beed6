//! The checks behind the fuzz targets. Each takes any bytes, and panics on a finding.
//!
//! Most turn their bytes into a case and run it on the reference kernel, so the property is
//! agreement with the checker. With `TENTER_SAVE_TO` set, a finding is also saved there, shrunk.

#![expect(clippy::panic, clippy::unwrap_used, reason = "a panic is how a fuzz target reports")]

use std::cell::RefCell;
use std::path::Path;
use std::thread::LocalKey;

use arbitrary::Unstructured;
use serde_json::{Value, json};
use tenter_kernel::runtime::State;

use crate::authorizer::{
    self, AuthorizerSuite, Caller, Claims, Configuration, Step, TokenUse, loom,
};
use crate::capability::Capabilities;
use crate::draw::Draw;
use crate::engine::{Checked, Session, Setting, Shape};
use crate::generate::{ForgedRef, ForgedToken, FromBytes, shrunk_failure};
use crate::report::{case_text, save_new};
use crate::runtime::messages::{Call, Config, Plant, Planted, Recover};
use crate::runtime::{self, Focus, Host, RuntimeSuite};
use crate::store::{self, Backed, StoreSuite};
use crate::subject::{Protocol, Source, parse_line};

const SECRET: &str = "first-secret-0123456789abcdefghij";

thread_local! {
    static STORE: RefCell<Session<StoreSuite>> = session(Source::in_process(|| Backed::new("memory", &[], Backed::in_memory())));
    static AUTHORIZER: RefCell<Session<AuthorizerSuite>> = session(Source::in_process(|| authorizer::Hosted(authorizer::Reference::default())));
    static RUNTIME: RefCell<Session<RuntimeSuite>> = session(Source::in_process(|| Host::new("memory", Backed::in_memory())));
}

/// Token JSON: as it is, with a good signature put on it, or from the forger.
pub fn token(bytes: &[u8]) {
    let Some((mode, rest)) = bytes.split_first() else { return };
    let Ok(mut token) = (if mode % 3 == 2 {
        Ok(ForgedToken::from_bytes(rest).token)
    } else {
        serde_json::from_slice::<Value>(rest)
    }) else {
        return;
    };
    let claims = Claims::of_token(&token);
    if let Some(claims) = claims.as_ref().filter(|_| mode % 3 == 1) {
        token["sig"] = claims.signature(SECRET).into();
    }
    let Claims { issued_to, grants, exp } = claims.unwrap_or_default();
    let principal = Caller {
        actor: Some(issued_to),
        delegation: Some(TokenUse::literal(token)),
        ..Caller::default()
    };
    let tools = grants.into_iter().take(2).chain(["other".to_owned()]);
    let ask = |tool_id: String| {
        let principal = Some(principal.clone());
        [0, exp.unwrap_or(0)].map(move |now| Step::Authorize {
            workflow_id: "wf".into(),
            tool_id: tool_id.clone(),
            resource: None,
            principal: principal.clone(),
            now,
        })
    };
    check(
        &AUTHORIZER,
        [open_configuration()]
            .into_iter()
            .chain(tools.flat_map(ask))
            .chain([Step::ToRef { principal: principal.clone() }])
            .collect(),
    );
}

/// Lines of `grant,grant@expiry`, each attenuating the one before. No link may widen.
pub fn chain(bytes: &[u8]) {
    let mut steps = vec![open_configuration()];
    for (link, line) in String::from_utf8_lossy(bytes).lines().take(12).enumerate() {
        let (grants, exp) =
            line.split_once('@').map_or((line, None), |(grants, exp)| (grants, exp.parse().ok()));
        let (label, claims) =
            (link.to_string(), Claims::new("ann", grants.split_terminator(',').take(8), exp));
        let principal = Some(Caller {
            actor: Some("ann".into()),
            delegation: Some(TokenUse::of(&label)),
            ..Caller::default()
        });
        let times = steps
            .iter()
            .filter_map(|step| step.definition()?.1.exp)
            .min()
            .into_iter()
            .chain([0])
            .collect::<Vec<_>>();
        let questions = claims.grants.iter().flat_map(|grant| {
            times.iter().map(move |now| {
                (
                    grant
                        .split_once(':')
                        .map_or((grant.as_str(), None), |(tool, resource)| (tool, Some(resource))),
                    *now,
                )
            })
        });
        let questions: Vec<_> = questions
            .map(|((tool, resource), now)| Step::Authorize {
                workflow_id: "wf".into(),
                tool_id: tool.into(),
                resource: resource.map(String::from),
                principal: principal.clone(),
                now,
            })
            .collect();
        steps.push(match link.checked_sub(1) {
            Some(parent) => {
                Step::Attenuate { label, parent: TokenUse::of(&parent.to_string()), claims }
            }
            None => Step::Mint { label, secret: SECRET.into(), claims },
        });
        steps.extend(questions);
    }
    check(&AUTHORIZER, steps);
}

/// A ref: as it is, as a body with a good MAC put on it, or from the forger.
pub fn reference(bytes: &[u8]) {
    let Some((mode, rest)) = bytes.split_first() else { return };
    let (reference, original) = match mode % 3 {
        0 => (String::from_utf8_lossy(rest).into_owned(), None),
        1 => (loom::seal_ref(rest, &loom::ref_key(SECRET)), None),
        _ => Some(ForgedRef::from_bytes(rest))
            .map(|forged| (forged.reference, forged.original))
            .unwrap(),
    };
    check(&AUTHORIZER, vec![open_configuration(), Step::FromRef { reference, original }]);
}

/// A log as JSON, or a generated one. Its reserved keys must fold as the checker says, and a
/// snapshot at any point plus the rest must equal the whole.
pub fn fold(bytes: &[u8]) {
    let generated = |_| {
        runtime::planted_log(
            &mut Draw::new(&mut Unstructured::new(bytes)),
            &json!({ "tenant": "t1", "actor": "user-ann" }),
        )
    };
    let events: Vec<Planted> = serde_json::from_slice(bytes).unwrap_or_else(generated);
    let plant = Plant { execution: "run".into(), workflow_id: "wf".into(), events, tenant: None };
    let events = plant.envelopes();
    let variables = State::fold(&events).variables;
    for (key, expected) in events.first().map(runtime::reserved_keys).unwrap_or_default() {
        assert_eq!(variables.get(&key).unwrap_or(&Value::Null), &expected, "{key} folds wrongly");
    }
    for (head, rest) in (0..events.len().min(16)).map(|cut| events.split_at(cut)) {
        let mut state: State = serde_json::from_value(json!(State::fold(head))).unwrap();
        rest.iter().for_each(|event| state.apply(event));
        assert_eq!(state, State::fold(&events), "a snapshot and the rest differ from the whole");
    }
    let config = Config {
        secret: SECRET.into(),
        flows: [("wf".into(), Vec::new())].into(),
        ..Config::default()
    };
    let query =
        runtime::Step::Query(Call { execution: plant.execution.clone(), ..Call::default() });
    check(
        &RUNTIME,
        vec![
            runtime::Step::Configure(Box::new(config)),
            runtime::Step::Plant(plant),
            query,
            runtime::Step::Recover(Recover::default()),
        ],
    );
}

/// Whatever is read as a case must be saved and read again as the same case.
pub fn case_file(bytes: &[u8]) {
    let read = |text: &str| crate::case::parse(Path::new("case.json"), text);
    for written in read(&String::from_utf8_lossy(bytes)).unwrap_or_default() {
        let again = read(&case_text(&json!(written.case))).unwrap();
        assert!(
            crate::json::same(&json!(again[0].case), &json!(written.case)),
            "the case changed when it was saved"
        );
    }
}

/// A request line and a reply line. What is accepted must be JSON with the right id and exactly
/// one of `ok` and `error`; what is not must be explained in plain text.
pub fn reply(bytes: &[u8]) {
    let Some((request, line)) =
        memchr::memchr(b'\n', bytes).map(|end| (&bytes[..end], &bytes[end + 1..]))
    else {
        return;
    };
    check_reply::<StoreSuite>(request, line);
    check_reply::<AuthorizerSuite>(request, line);
    check_reply::<RuntimeSuite>(request, line);
}

fn check_reply<P: Protocol>(request: &[u8], line: &[u8]) {
    let Ok(request) = serde_json::from_slice(request) else { return };
    match (
        parse_line(line, 1, |body| P::parse_reply(&request, body)),
        serde_json::from_slice::<Value>(line),
    ) {
        (Err(message), _) => assert!(
            message.bytes().all(|byte| (b' '..=b'~').contains(&byte)),
            "the message is not plain text"
        ),
        (Ok(answer), Ok(value)) => {
            assert_eq!(value["id"], 1, "a reply to another request was accepted");
            assert_eq!(
                (value["ok"].is_object(), value["error"].is_null()),
                (answer.is_ok(), answer.is_ok()),
                "the reply was misread"
            );
        }
        // Members that are ignored may hold what no JSON value can, such as a huge number.
        (Ok(_), Err(_)) => assert!(
            serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok(),
            "what is not JSON was accepted"
        ),
    }
}

/// A whole `store` case.
pub fn store(bytes: &[u8]) {
    check(&STORE, drawn(bytes, store::StoreSuite::generate));
}

/// A whole `authorizer` case.
pub fn authorizer(bytes: &[u8]) {
    check(&AUTHORIZER, drawn(bytes, AuthorizerSuite::generate));
}

/// A whole `runtime` case.
pub fn runtime(bytes: &[u8]) {
    check(&RUNTIME, drawn(bytes, RuntimeSuite::generate));
}

/// A `runtime` case about logs, forks, migrations or shreds.
pub fn history(bytes: &[u8]) {
    let steps = drawn(bytes, |draw, shape| {
        let focus = draw.pick(&[Focus::Logs, Focus::Forks, Focus::Migrations, Focus::Shreds]);
        runtime::focused(draw, shape, focus)
    });
    check(&RUNTIME, steps);
}

fn drawn<T>(bytes: &[u8], generate: impl Fn(&mut Draw<'_, '_>, Shape) -> T) -> T {
    generate(&mut Draw::new(&mut Unstructured::new(bytes)), Shape::of(Capabilities::ALL))
}

fn open_configuration() -> Step {
    Step::Configure(Configuration {
        secret: SECRET.into(),
        grants: [("wf".into(), vec!["*".into()])].into(),
        ..Configuration::default()
    })
}

fn session<S: Checked>(source: Source<S>) -> RefCell<Session<S>> {
    RefCell::new(Session::start(source, Setting::default(), Default::default()).unwrap())
}

fn check<S: Checked>(session: &'static LocalKey<RefCell<Session<S>>>, steps: Vec<S::Step>) {
    let folder = std::env::var_os("TENTER_SAVE_TO");
    if folder.is_some() {
        // libFuzzer's hook aborts on a panic, before a panic in the kernel could be shrunk.
        drop(std::panic::take_hook());
    }
    let Some(failure) = session.with_borrow_mut(|session| shrunk_failure(session, steps)).unwrap()
    else {
        return;
    };
    if let Some(folder) = folder.as_ref().map(Path::new) {
        eprintln!(
            "saved {}",
            folder
                .join(save_new(folder, &failure.requirement, &case_text(&failure.case)).unwrap())
                .display()
        );
    }
    panic!("{}\n\n{}", failure.requirement, failure.to_text());
}
