//! A principal that cannot be kept safely, or brought back, starts nothing.

use tenter_kernel::Identity;

use super::prelude::*;

#[derive(Default)]
pub(crate) struct Recordability;

impl Checker for Recordability {
    fn stance(&self, scene: &Scene<'_>) -> Stance {
        match scene.request {
            _ if !scene.has(Capability::Records) => Stance::accept(),
            Request::Start(_) => on_the_caller(scene),
            Request::Fork(fork) if !fork.act_as_owner => on_the_caller(scene),
            // An erased owner's run may be refused outright, or have its effects denied.
            Request::Resume(_) | Request::Dispatch(_) | Request::Fork(_) => {
                Stance::either_if(scene.target().is_some_and(|run| may_be_erased(scene, run)))
            }
            _ => Stance::accept(),
        }
    }

    fn observe(&mut self, _: &Scene<'_>, _: &Observation<'_>) -> Judged {
        FINE
    }
}

fn may_be_erased(scene: &Scene<'_>, run: &Run) -> bool {
    let standing = scene.history.recorded_standing(run);
    matches!(standing, Standing::Lost(Loss::Shredded | Loss::Marked))
        || run.events_of("PAYLOAD_SHREDDED").next().is_some()
}

fn on_the_caller(scene: &Scene<'_>) -> Stance {
    match scene.history.origin_for(scene.request.caller()) {
        Err(rule) => Stance::decline(rule),
        // A forker's record goes into metadata, which is not encrypted.
        Ok(Origin::Named { identity, key_age: Some(_), .. })
            if matches!(scene.request, Request::Fork(_)) && identity != Identity::default() =>
        {
            Stance::decline(Rule::NoPlainIdentity)
        }
        // A runtime need not try the restorer that is wired. The effects are then denied.
        Ok(origin) => {
            let has_a_token =
                scene.request.caller().is_some_and(|caller| caller.delegation.is_some());
            Stance::either_if(match scene.history.restored(&origin, None) {
                Standing::Lost(loss) => has_a_token || loss == Loss::Marked,
                _ => false,
            })
        }
    }
}
