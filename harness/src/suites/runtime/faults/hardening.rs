//! Runtimes that declare `hardened`, and break one of its rules.

use tenter_kernel::authority::Action;
use tenter_kernel::runtime::{SHARED_PARTITION, State};
use tenter_kernel::store::Key;

use super::edits::*;
use crate::faults::{Fault, fault};
use crate::loom::Claims;
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::built_in::Scene;
use crate::suites::runtime::messages::What;
use crate::suites::runtime::{Reply, Request};

pub(super) fn faults() -> Vec<Fault> {
    vec![
        fault(MigrationNoEscalation, 3, "resume-as-becomes-the-other-flow").on_read(|scene, events| {
            if let Some(migration) = scene.resume().and_then(|resume| resume.migration.as_ref()).filter(|_| scene.is_target()) {
                edit_start(events, |first| first.workflow_id.clone_from(&migration.workflow_id))
            }
        }),
        fault(MigrationNoEscalation, 3, "offspring-of-a-migration-is-unbounded")
            .on_write(|_, events| edit_start(events, |first| remove(&mut first.payload, "boundBy"))),
        fault(ForkAsksItsFlow, 4, "fork-asks-about-the-latest-flow").on_reply(ask_about_the_latest_flow),
        fault(ApprovalNotForked, 4, "fork-copies-approvals").on_read(|scene, events| {
            if matches!(scene.request, Request::Fork(_)) && scene.is_target() {
                forget(events, "APPROVAL_GRANTED")
            }
        }),
        fault(BudgetsApart, 3, "one-tenant-budget-for-the-partition").on_read(|scene, events| {
            let is_another = matches!(scene.request, Request::Start(start) if !scene.key.execution.starts_with(&start.execution));
            set_record_if(is_another && scene.config.budgets.is_some(), events, scene.callers_record())
        }),
        fault(OwnChild, 3, "child-known-by-its-id-alone").on_read(|scene, events| {
            if let Some((parent, _)) = scene.request.target().filter(|_| scene.key.execution.contains(":::")) {
                edit_start(events, |first| first.payload["parent"] = parent.into())
            }
        }),
        fault(ChainAwaited, 2, "continued-child-counts-as-ended").on_read(|scene, events| {
            if scene.key.execution.contains("::") && !scene.is_target() {
                each(events, "EXECUTION_CONTINUED").for_each(|event| event.event_type = "EXECUTION_COMPLETED".into())
            }
        }),
        fault(RotationDenies, 4, "resolver-answers-for-a-rotated-secret").on_read(|scene, events| {
            let is_stale = |text: &str| text.starts_with("loom:") && Claims::of_ref(text, &scene.config.secret).is_none();
            edit_record(events, |record| {
                if record["ref"].as_str().is_some_and(is_stale) {
                    record["ref"] = "stale".into()
                }
            })
        }),
        fault(TombstoneDenies, 3, "tombstone-is-ignored").on_read(|_, events| forget(events, "PAYLOAD_SHREDDED")),
        fault(AuditBounded, 103, "every-denial-is-written").on_read(|scene, events| {
            if matches!(scene.request, Request::Cancel(_)) {
                forget(events, "EXECUTION_DENIED")
            }
        }),
    ]
}

fn ask_about_the_latest_flow(scene: &Scene<'_>, reply: &mut Reply) {
    let Request::Fork(fork) = scene.request else { return };
    for seen in &mut reply.seen {
        if let What::Access { action: Action::Start, workflow_id, .. } = &mut seen.what {
            let source = Key {
                tenant: seen.tenant.as_deref().unwrap_or(SHARED_PARTITION),
                execution: &fork.execution,
            };
            *workflow_id =
                Some(State::fold(&scene.store.read(source, 0).unwrap_or_default()).workflow_id);
        }
    }
}
