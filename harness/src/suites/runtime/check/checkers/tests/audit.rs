use super::super::access::Access;
use super::super::audit::{Audit, MAX_DENIALS};
use super::super::prelude::{Checker, Judged, Observation, Requirements, Scene, Stance};
use super::*;

/// It also expects the denials that the policy calls for.
#[derive(Default)]
struct Guarded(Audit);

impl Checker for Guarded {
    fn stance(&self, scene: &Scene<'_>) -> Stance {
        Stance::new(Access.stance(scene).must, Requirements::NONE)
    }

    fn observe(&mut self, scene: &Scene<'_>, observation: &Observation<'_>) -> Judged {
        self.0.observe(scene, observation)
    }
}

fn cancelled(story: &mut Story<Guarded>, is_written: bool) -> String {
    let seen = Vec::from_iter(is_written.then(|| is("run", "DENIED")));
    story.answer(call("cancel", eve()), json!({ "outcome": "denied", "seen": seen }))
}

#[test]
fn the_first_denial_is_written_and_no_more_than_a_hundred() {
    let wiring = || wired(json!([gate("go")]), json!({ "access": {} }));
    let mut story = Story::new(wiring());
    assert_eq!(cancelled(story.started(&[]), false), "violates principal.denial-journaled");
    for (mut story, is_written, verdict) in [
        (Story::new(wiring()), true, "violates audit.bounded"),
        (Story::new(wiring()), false, "shows audit.bounded"),
        (Story::without(Hardened, wiring()), true, "shows"),
    ] {
        story.started(&[]);
        for count in 0..MAX_DENIALS {
            assert_eq!(cancelled(&mut story, is_written || count == 0), "shows");
        }
        assert_eq!(cancelled(&mut story, is_written), verdict);
    }
}

#[test]
fn a_denial_names_the_marker() {
    for (reason, verdict) in
        [("principalUnresolved", "shows"), ("no", "violates principal.denial-journaled")]
    {
        let mut story = Story::<Audit>::new(flow(json!([pay()])));
        story.then(plant(json!([planted_start(json!({ "v": 1, "ref": "gone" }))])), &[]);
        assert_eq!(
            story.judge(recover(), &[event("run", "EFFECT_DENIED", json!({ "reason": reason }))]),
            verdict
        );
    }
}
