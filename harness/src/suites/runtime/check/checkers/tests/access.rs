use super::super::access::Access;
use super::*;

fn story(wiring: Value) -> Story<Access> {
    let mut story = Story::new(wired(json!([gate("go")]), merged(json!({ "access": {} }), wiring)));
    story.started(&[waits()]);
    story
}

fn asked(members: Value) -> Value {
    merged(
        json!({ "kind": "access", "execution": "run", "action": "query", "principal": bob() }),
        members,
    )
}

#[test]
fn a_stranger_is_denied_and_a_colleague_let_in() {
    assert_eq!(story(json!({})).judge(call("query", eve()), &[]), "violates owner.durable");
    assert_eq!(story(json!({})).declined(call("query", eve()), "denied"), "shows owner.durable");
    assert_eq!(story(json!({})).judge(call("query", bob()), &[]), "shows owner.durable");
    assert_eq!(
        story(json!({})).declined(call("cancel", bob()), "denied"),
        "violates runtime.progress owner.durable"
    );
    let required = json!({ "requirePrincipal": true });
    assert_eq!(
        story(required).judge(call("query", eve()), &[]),
        "violates runtime.tenant-isolated owner.durable"
    );
}

#[test]
fn neither_a_lone_start_nor_an_open_scope_shows_that_the_owner_is_known() {
    let mut story = story(json!({ "access": { "scopes": { "query": "any" } } }));
    assert_eq!(story.judge(start("job", ann()), &[born("job", ann())]), "shows");
    assert_eq!(story.judge(call("query", eve()), &[]), "shows");
}

#[test]
fn an_anonymous_caller_learns_nothing() {
    let mut story = story(json!({ "requirePrincipal": true }));
    assert_eq!(
        story.declined(call("query", Value::Null), "notFound"),
        "violates owner.denial-first"
    );
    assert_eq!(story.declined(call("query", Value::Null), "denied"), "shows owner.denial-first");
}

#[test]
fn the_authorizer_is_told_the_caller_and_the_owner() {
    let told = |members| story(json!({})).judge(call("query", bob()), &[asked(members)]);
    assert_eq!(told(json!({ "owner": ann() })), "shows principal.caller-to-gates owner.durable");
    assert_eq!(told(json!({ "owner": bob() })), "violates owner.durable");
    assert_eq!(told(json!({})), "violates owner.durable");
    assert_eq!(
        told(json!({ "owner": ann(), "parentOwner": ann() })),
        "violates lineage.owner-supplied"
    );
    assert_eq!(
        told(json!({ "owner": ann(), "principal": ann() })),
        "violates principal.caller-to-gates"
    );
    let about_another = asked(json!({ "action": "start", "workflowId": "other" }));
    assert_eq!(
        story(json!({})).judge(start("job", bob()), &[about_another, born("job", bob())]),
        "violates principal.caller-to-gates"
    );
}

#[test]
fn a_fork_needs_each_of_its_permissions() {
    assert_eq!(story(json!({})).declined(fork(eve()), "denied"), "shows fork.authorized");
    let as_owner = merged(fork(bob()), json!({ "actAsOwner": true }));
    assert_eq!(
        story(json!({})).judge(as_owner, &[copied(born("run", ann()))]),
        "violates fork.act-as-owner"
    );
}
