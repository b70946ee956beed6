//! Runtimes that go wrong in recording a principal, or in restoring it.

use serde_json::json;

use super::Fault;
use super::scene::*;
use crate::requirement::Requirement;
use crate::runtime::Request;
use crate::runtime::host::Tamper;
use crate::runtime::messages::Base;

#[rustfmt::skip]
pub(super) fn faults() -> Vec<Fault> {
    vec![
        fault!(SurvivesCrash, 3, "recovery-runs-as-nobody", read: |scene, events| set_record_if(matches!(scene.request, Request::Recover(_)), events, nobody())),
        fault!(SurvivesCrash, 3, "recovery-drops-on-behalf-of", read: |scene, events| if scene.restarted { edit_record(events, |record| record.get_mut("identity").into_iter().for_each(|identity| remove(identity, "onBehalfOf"))) }),
        fault!(SurvivesCrash, 3, "later-event-rebinds-the-principal", read: |_, events| {
            let bound = each(events, "PRINCIPAL_BOUND").find_map(|event| event.payload.get("principal").cloned());
            set_record_if(bound.is_some(), events, bound.unwrap_or_default());
        }),
        fault!(OwnerNotResumer, 3, "effects-run-as-the-approver", read: |scene, events| set_record_if(scene.resume().is_some(), events, scene.callers_record())),
        fault!(OwnerNotResumer, 3, "timer-wakes-as-nobody", read: |scene, events| set_record_if(matches!(scene.request, Request::Advance(_)), events, nobody())),
        fault!(SameOnStart, 2, "first-run-sees-the-raw-caller", effect: |scene, principal, _| if matches!(scene.request, Request::Start(_)) && scene.is_target() { *principal = scene.request.caller().cloned() }),
        fault!(ResolvedOnce, 2, "resolved-for-each-effect", effect: |scene, principal, _| principal.iter_mut().flat_map(|one| one.extra.get_mut("resolution")).for_each(|number| *number = scene.log().len().into())),
        fault!(ResolvedOnce, 3, "resolution-cached-for-ever", effect: |_, principal, _| principal.iter_mut().flat_map(|one| one.extra.get_mut("resolution")).for_each(|number| *number = 1.into())),
        fault!(FromLog, 3, "restore-believes-the-state", read: |scene, events| {
            let supplied = scene.resume().and_then(|resume| resume.restore.as_ref()?.get("_principal")).filter(|record| record.is_object());
            set_record_if(supplied.is_some(), events, supplied.cloned().unwrap_or_default());
        }),
        fault!(FromLog, 4, "principal-read-from-the-snapshot", read: |scene, events| {
            let saved = scene.store.load_snapshot(scene.key).ok().flatten().map(|snapshot| snapshot.state["variables"]["_principal"].clone()).filter(|record| record.is_object());
            set_record_if(scene.config.snapshots && saved.is_some(), events, saved.unwrap_or_default());
        }),
        fault!(SurvivesMigration, 3, "migration-resets-the-principal", read: |_, events| set_record_if(events.iter().any(|event| event.event_type == "EXECUTION_MIGRATED"), events, nobody())),
        fault!(LegacyFallback, 3, "legacy-log-runs-as-nobody", read: |_, events| edit_start(events, |first| if first.metadata.is_empty() && first.payload.get("principal").is_none() { first.payload["principal"] = nobody() })),
        fault!(Dispatch, 3, "worker-runs-as-the-dispatcher", read: |scene, events| set_record_if(matches!(scene.request, Request::Dispatch(_)), events, scene.callers_record())),
        fault!(ShreddedDenies, 4, "shred-keeps-the-key", request: |_, request| if let Request::Shred(shred) = request { shred.subject.actor = None }),
        fault!(ShreddedDenies, 3, "shredded-record-runs-as-the-resumer", read: |_, events| edit_start(events, |first| if first.payload["principal"].to_string().contains("$shredded") { make_legacy(first) })),
        fault!(UnresolvedDenies, 3, "unknown-ref-is-anonymous", read: |scene, events| edit_record(events, |record| {
            let is_unknown = |reference: &str| !reference.starts_with("loom:") && scene.config.codecs.iter().all(|codec| !codec.contains_key(reference));
            *record = if record["ref"].as_str().is_some_and(is_unknown) && scene.config.resolver.is_none() { nobody() } else { record.take() };
        })),
        fault!(UnresolvedDenies, 3, "names-stand-in-for-an-unknown-ref", read: |_, events| edit_record(events, |record| if record["identity"].is_object() { remove(record, "ref") })),
        fault!(UnresolvedDenies, 3, "only-the-delegation-authorizer-objects", read: |scene, events| if scene.config.authorizer == Base::AllowAll { edit_record(events, |record| remove(record, "delegation")) }),
        fault!(UnresolvedDenies, 2, "silent-resolver-means-anonymous", read: |scene, events| set_record_if(scene.config.resolver.as_ref().is_some_and(|resolver| !resolver.identity), events, nobody())),
        fault!(DenialJournaled, 2, "denial-leaves-no-fact", write: |_, events| forget(events, "EFFECT_DENIED")),
        fault!(DenialJournaled, 3, "denied-resume-leaves-no-fact", write: |_, events| events.retain(|event| event.event_type != "EXECUTION_DENIED")),
        fault!(DenialJournaled, 3, "fold-drops-the-denials", reply: |_, reply| reply.state.iter_mut().for_each(|state| drop(state.variables.remove("_denials")))),
        fault!(Recoverable, 3, "denied-execution-is-final", request: |_, request| resuming(request, |resume| resume.migration = resume.migration.take().filter(|_| resume.answer.is_some()))),
        fault!(UnrestorableStart, 2, "unrestorable-token-is-dropped", request: |scene, request| starting(request, |start| if scene.config.codecs.is_empty() && scene.config.resolver.is_none() {
            start.caller.iter_mut().filter(|caller| caller.identity.tenant.is_some()).for_each(|caller| caller.delegation = None);
        })),
        fault!(RecordAlways, 2, "anonymous-start-has-no-record", write: |_, events| edit_start(events, |first| if first.payload["principal"] == nobody() { make_legacy(first) })),
        fault!(DefaultVerbatim, 2, "only-ever-a-ref", write: |_, events| edit_record(events, |record| if record["identity"]["actor"].is_string() { *record = json!({ "v": 1, "ref": "app" }) })),
        fault!(Progress, 1, "plain-identity-refused-everywhere", request: |_, request| wiring(request, |config| config.strict = true)),
        fault!(RecordMinimal, 2, "whole-chain-is-recorded", write: |scene, events| edit_record(events, |record| {
            record.get_mut("identity").and_then(|identity| identity.as_object_mut()).zip(scene.request.caller()).into_iter().for_each(|(names, caller)| names.extend(caller.extra.clone()));
        })),
        fault!(RecordMinimal, 2, "long-name-is-cut", request: |_, request| starting(request, |start| {
            start.caller.iter_mut().flat_map(|caller| &mut caller.identity.actor).for_each(|actor| *actor = actor.chars().take(256).collect());
        })),
        fault!(NoToken, 2, "token-in-the-start-event", write: |scene, events| edit_start(events, |first| first.metadata.extend(scene.request.caller().and_then(|caller| Some(("auth".into(), caller.delegation.clone()?)))))),
        fault!(NoToken, 2, "secret-in-a-snapshot", snapshot: |scene, snapshot| snapshot.state["wiring"] = scene.config.secret.as_str().into()),
        fault!(RefOnly, 2, "identity-beside-the-ref", write: |scene, events| edit_record(events, |record| if record["ref"].is_string() { record["identity"] = scene.callers_record()["identity"].take() })),
        fault!(RefOnly, 2, "oldest-codec-asked-first", request: |_, request| wiring(request, |config| config.codecs.reverse())),
        fault!(NoActor, 2, "caller-stamped-on-each-step", write: |scene, events| each(events, "STEP_STARTED").for_each(|event| drop(event.metadata.insert("by".into(), scene.callers_record())))),
        fault!(RecordStrict, 1, "compliance-is-not-strict", request: |_, request| wiring(request, |config| config.compliance = false)),
        fault!(RecordStrict, 2, "unclaimed-identity-written-plain", request: |_, request| wiring(request, |config| config.strict &= config.codecs.is_empty())),
        fault!(RecordEncrypted, 2, "crypto-not-registered", request: |_, request| wiring(request, |config| config.crypto &= config.strict || config.compliance)),
        fault!(RecordEncrypted, 2, "snapshot-holds-the-plain-identity", snapshot: |scene, snapshot| snapshot.state["owner"] = scene.callers_record()),
        fault!(StrippedDenies, 3, "stripped-record-is-legacy", read: |_, events| edit_start(events, |first| drop(first.metadata.remove("schema")))),
        fault!(MalformedDenies, 3, "other-version-is-legacy", read: |_, events| edit_start(events, |first| if first.payload["principal"]["v"] == 2 { make_legacy(first) })),
        fault!(MalformedDenies, 3, "any-first-event-is-a-legacy-start", read: |_, events| edit_start(events, |first| if first.event_type != "EXECUTION_STARTED" { make_legacy(first) })),
        fault!(ReservedKeys, 3, "fold-drops-the-parent", reply: |_, reply| reply.state.iter_mut().for_each(|state| drop(state.variables.remove("_parent")))),
        fault!(ReservedKeys, 3, "fold-drops-the-chain", reply: |_, reply| reply.state.iter_mut().for_each(|state| drop(state.variables.remove("_chain")))),
    ]
}
