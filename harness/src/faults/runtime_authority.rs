//! Runtimes that go wrong with tenants, approvals, budgets, children, owners and forks.

use serde_json::json;
use tenter_kernel::Identity;
use tenter_kernel::authority::{Action, Scope};
use tenter_kernel::runtime::{SHARED_PARTITION, Verdict};
use tenter_kernel::store::Key;

use super::Fault;
use super::scene::*;
use crate::requirement::Requirement;
use crate::runtime::Request;
use crate::runtime::host::{Owners, Scene, Tamper};
use crate::runtime::messages::{Answer, Base, Credential, FaultKind, Grant, Outcome};

#[rustfmt::skip]
pub(super) fn faults() -> Vec<Fault> {
    vec![
        fault!(Progress, 2, "runtime-denies-everything", request: |_, request| wiring(request, |config| config.grants.clear())),
        fault!(Progress, 3, "recovery-finds-nothing", read: |scene, events| if matches!(scene.request, Request::Recover(_)) { events.clear() }),
        fault!(RuntimeNoCrash, 3, "fold-throws-on-a-bad-record", read: |_, events| edit_start(events, |first| if first.payload["principal"].is_string() { std::panic::resume_unwind(Box::new("not an object")) })),
        fault!(UnwiredUnchanged, 2, "runtime-allows-everything", request: |_, request| wiring(request, |config| config.authorizer = Base::AllowAll)),
        fault!(BaseRequired, 1, "base-is-optional", request: |_, request| wiring(request, |config| if config.authorizer == Base::None { config.authorizer = Base::AllowAll })),
        fault!(TenantIsolated, 3, "one-partition-for-all", partition: |_, tenant| *tenant = SHARED_PARTITION.into()),
        fault!(TenantIsolated, 3, "partition-ignores-case", partition: |_, tenant| *tenant = tenant.to_lowercase()),
        fault!(TenantIsolated, 3, "cancel-skips-the-tenant-check", access: |scene, told| if matches!(scene.request, Request::Cancel(_)) { caller_owns(told) }),
        fault!(ApprovalForgedRefused, 3, "authenticator-error-approves", verdict: |_, verdict| if verdict.is_err() { *verdict = Ok(Verdict::NotApplicable) }),
        fault!(ApprovalForgedRefused, 3, "no-credential-skips-the-check", verdict: |scene, verdict| unguard(verdict, answer(scene).is_some_and(|answer| answer.credential.is_none()))),
        fault!(ApprovalForgedRefused, 3, "restore-skips-the-check", verdict: |scene, verdict| unguard(verdict, scene.resume().is_some_and(|resume| resume.restore.is_some()))),
        fault!(ApprovalForgedRefused, 3, "resume-as-skips-the-check", verdict: |scene, verdict| unguard(verdict, scene.resume().is_some_and(|resume| resume.migration.is_some()))),
        fault!(ApprovalForgedRefused, 3, "timer-event-passes-a-gate", request: |_, request| pass_off(request, "TIMER_FIRED")),
        fault!(NoKernelEvents, 3, "caller-writes-approval-granted", request: |_, request| pass_off(request, "APPROVAL_GRANTED")),
        fault!(ApprovalRecorded, 3, "approver-taken-from-the-payload", write: |scene, events| each(events, "APPROVAL_GRANTED").for_each(|event| {
            answer(scene).and_then(|answer| answer.payload.get("approvedBy")).into_iter().for_each(|claimed| event.payload["actor"] = claimed.clone());
        })),
        fault!(ApprovalRecorded, 3, "approval-leaves-no-fact", write: |_, events| forget(events, "APPROVAL_GRANTED")),
        fault!(ApprovalBound, 3, "approval-fits-any-execution", request: |_, request| credential(request, |credential| credential.execution = None)),
        fault!(ApprovalBound, 3, "approval-works-at-every-gate", request: |_, request| credential(request, |credential| credential.step = None)),
        fault!(MostRestrictive, 2, "workflow-level-never-compared", request: |_, request| wiring(request, |config| config.budgets.iter_mut().for_each(|budgets| budgets.workflow = None))),
        fault!(MostRestrictive, 2, "limit-of-0-is-no-limit", request: |_, request| wiring(request, |config| config.budgets.iter_mut().for_each(|budgets| budgets.tenant = budgets.tenant.filter(|limit| limit.tokens != Some(0))))),
        fault!(MostRestrictive, 2, "money-is-not-metered", effect: |_, _, cost| cost.cost_usd = None),
        fault!(BudgetAttributed, 2, "every-trip-blames-the-execution", write: |_, events| each(events, "QUOTA_EXCEEDED").for_each(|event| event.payload["level"] = "execution".into())),
        fault!(BudgetProjection, 2, "projection-misses-other-executions", read: |scene, events| if !scene.is_target() { forget(events, "RESOURCE_METERED") }),
        fault!(BudgetProjection, 2, "projection-never-refreshed", request: |_, request| wiring(request, |config| config.budgets.iter_mut().for_each(|budgets| budgets.lag_ms = i64::MAX))),
        fault!(BudgetDurable, 3, "spending-restarts-after-a-crash", read: |scene, events| if scene.restarted { forget(events, "RESOURCE_METERED") }),
        fault!(BudgetDurable, 2, "successor-starts-unspent", write: |_, events| edit_start(events, |first| remove(&mut first.payload, "spent"))),
        fault!(BudgetDurable, 2, "amounts-wrap-at-32-bits", effect: |_, _, cost| cost.tokens = cost.tokens.map(|tokens| (tokens as i32).into())),
        fault!(NoEscalation, 3, "recovered-child-runs-on-its-base", read: |scene, events| set_record_if(scene.restarted && scene.key.execution.contains("::"), events, nobody())),
        fault!(NoEscalation, 4, "recovered-child-loses-its-expiry", read: |scene, events| if scene.restarted { scene.reseal(events, |claims| claims.exp = None) }),
        fault!(WithinDelegator, 2, "child-gets-more-than-its-parent", write: |scene, events| scene.reseal(events, |claims| claims.grants.push("pay".into()))),
        fault!(WithinDelegator, 2, "empty-delegation-is-no-limit", write: |scene, events| scene.reseal(events, |claims| if claims.grants.is_empty() { claims.grants.push("*".into()) })),
        fault!(WithinDelegator, 2, "grandchild-outlives-its-parent", write: |scene, events| if scene.key.execution.matches("::").count() > 1 { scene.reseal(events, |claims| claims.exp = None) }),
        fault!(CodecFirst, 2, "resolver-asked-before-the-codec", read: |scene, events| if scene.config.resolver.is_some() { edit_record(events, |record| if record["ref"].is_string() { record["ref"] = "hidden".into() }) }),
        fault!(EffectsOwn, 2, "child-runs-as-its-parents-owner", effect: |scene, principal, _| if principal.is_none() && scene.key.execution.contains("::") { *principal = scene.request.caller().cloned() }),
        fault!(TrustedOnly, 2, "callers-parent-is-recorded", request: |_, request| starting(request, |start| start.grant = start.grant.or(Some(Grant::Lineage)))),
        fault!(TrustedOnly, 2, "grant-compared-by-shape", request: |_, request| starting(request, |start| if start.grant == Some(Grant::Lookalike) { start.grant = Some(Grant::Lineage) })),
        fault!(TrustedOnly, 2, "caller-picks-a-childs-id", request: |_, request| starting(request, |start| start.execution = start.execution.replace("::", "--"))),
        fault!(GrantsNarrow, 2, "lineage-grant-is-the-system-grant", request: |scene, request| starting(request, |start| if start.grant == Some(Grant::Lineage) && scene.config.require_principal { start.grant = Some(Grant::System) })),
        fault!(GrantsNarrow, 2, "system-grant-reaches-effects", effect: |scene, principal, _| if matches!(scene.request, Request::Start(start) if start.grant == Some(Grant::System)) { *principal = Some(Identity::new("system", "system").into()) }),
        fault!(OwnerSupplied, 3, "no-owner-for-children", access: |_, told| told.parent_owner = None),
        fault!(OwnerSupplied, 3, "delegated-child-hidden-from-its-parent", access: |_, told| told.parent_owner = told.parent_owner.take().filter(|_| told.owner.is_none())),
        fault!(OwnerSupplied, 2, "parent-needs-the-system-grant", write: |scene, events| if !scene.config.require_principal { edit_start(events, |first| remove(&mut first.payload, "parent")) }),
        fault!(WalkBounded, 3, "walk-has-no-limit", access: |scene, told| told.parent_owner = told.parent_owner.take().or_else(|| root_owner(scene))),
        fault!(OwnerDurable, 4, "owners-kept-in-memory", access: |scene, told| told.owner = told.owner.take().filter(|_| !scene.restarted)),
        fault!(OwnerDurable, 3, "no-owner-right-after-a-start", access: |scene, told| told.owner = told.owner.take().filter(|_| scene.log().len() > 2)),
        fault!(UnreadableDenies, 2, "failed-read-is-a-legacy-log", access: |scene, told| if told.owner.is_none() && scene.request.fault().is_some_and(|fault| fault.kind == FaultKind::ReadFails) { caller_owns(told) }),
        fault!(FallbackLast, 3, "fallback-asked-first", access: |scene, told| if scene.config.owner_fallback.is_some() { (told.owner, told.parent_owner) = (None, None) }),
        fault!(DenialFirst, 2, "not-found-before-denied", reply: |scene, reply| if reply.outcome == Outcome::Denied && reply.seen.is_empty() && matches!(scene.request, Request::Cancel(_)) { reply.outcome = Outcome::NotFound }),
        fault!(CallerToGates, 3, "authorizer-sees-the-owner", access: |_, told| told.caller = told.owner.clone().map(Into::into).or(told.caller.take())),
        fault!(ActsAsForker, 3, "fork-keeps-the-owner", write: |_, events| events.iter_mut().for_each(|overlay| drop(overlay.metadata.remove("forkedBy")))),
        fault!(ActsAsForker, 4, "fork-of-a-fork-keeps-the-first-forker", write: |scene, events| if scene.log().first().is_some_and(|first| first.metadata.contains_key("forkedBy")) { events.iter_mut().for_each(|overlay| drop(overlay.metadata.remove("forkedBy"))) }),
        fault!(ActsAsForker, 3, "fork-labelled-but-run-as-the-owner", read: |_, events| edit_start(events, |first| drop(first.metadata.remove("forkedBy")))),
        fault!(Progress, 3, "fork-ignores-its-point", request: |_, request| if let Request::Fork(fork) = request { fork.through = Some(0) }),
        fault!(ForkAuthorized, 3, "fork-needs-no-query", access: |scene, told| if matches!(scene.request, Request::Fork(_)) { caller_owns(told) }),
        fault!(ActAsOwner, 3, "act-as-owner-is-open", request: |_, request| wiring(request, |config| config.access.iter_mut().for_each(|policy| policy.scopes.extend([(Action::ActAsOwner, Scope::Any)])))),
        fault!(ActAsOwner, 3, "act-as-owner-leaves-no-mark", write: |_, events| events.iter_mut().for_each(|overlay| drop(overlay.metadata.remove("forkActAs")))),
        fault!(NoPlainIdentity, 3, "fork-under-crypto-goes-ahead", request: |scene, request| if let (Request::Fork(fork), true) = (request, scene.config.crypto) { fork.caller = None }),
        fault!(FreshChain, 3, "fork-joins-the-old-chain", write: |_, events| events.iter_mut().for_each(|overlay| drop(overlay.metadata.remove("forkChain")))),
        fault!(Inherits, 2, "successor-runs-as-nobody", write: |scene, events| set_record_if(scene.key.execution.contains('~'), events, json!({ "v": 1 }))),
    ]
}

fn answer<'a>(scene: &'a Scene<'_>) -> Option<&'a Answer> {
    scene.resume()?.answer.as_ref()
}

fn unguard(verdict: &mut Result<Verdict, String>, applies: bool) {
    if applies && *verdict == Ok(Verdict::Rejected) {
        *verdict = Ok(Verdict::NotApplicable);
    }
}

fn credential(request: &mut Request, change: fn(&mut Credential)) {
    resuming(request, |resume| {
        resume.answer.iter_mut().flat_map(|answer| &mut answer.credential).for_each(change)
    });
}

/// A caller's kernel event is taken for a verified answer.
fn pass_off(request: &mut Request, event: &str) {
    let genuine = || Answer {
        event: "go".into(),
        credential: Some(Credential::default()),
        ..Answer::default()
    };
    resuming(request, |resume| {
        resume
            .answer
            .iter_mut()
            .filter(|answer| answer.event == event)
            .for_each(|answer| *answer = genuine())
    });
}

fn caller_owns(told: &mut Owners) {
    told.owner = told.caller.as_ref().map(|caller| caller.identity.clone());
}

fn root_owner(scene: &Scene<'_>) -> Option<Identity> {
    let (root, _) = scene.key.execution.split_once("::").filter(|_| {
        scene.log().first().is_some_and(|first| first.payload["principal"] == nobody())
    })?;
    serde_json::from_value(scene.store.read(Key { execution: root, ..scene.key }, 0).ok()?.first()?.payload["principal"]["identity"].clone()).ok()
}
