//! The authorizers of other shapes than the kernel's pass, and their mistakes are found early.

use clap::ValueEnum;

use crate::suites::authorizer::shapes::{IGNORES_THE_TENANT, Kind, Mistake};
use crate::{Certify, Verdict};

#[test]
fn each_shape_passes_without_a_mistake() {
    for kind in Kind::value_variants() {
        let report = Certify::of(kind.sound()).seed(1).cases(500).run().unwrap();
        assert_eq!(report.verdict(), Verdict::Pass, "{report}");
        #[cfg(feature = "jwt")]
        if matches!(kind, Kind::TemplatedJwt) {
            assert_eq!(report.status("jwt.token-type"), Some(crate::Status::Held));
        }
    }
}

#[test]
fn an_exchange_may_ignore_the_tenant_that_is_asked_for() {
    let subject = Kind::Exchange.with(Mistake(IGNORES_THE_TENANT));
    let report = Certify::of(subject).seed(1).cases(500).run().unwrap();
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
}

#[test]
fn a_chain_that_can_be_rearranged_is_found_within_a_hundred_cases() {
    for name in [
        "chain-can-be-cut",
        "json-chain-can-be-cut",
        "nested-chain-can-be-cut",
        "links-are-signed-apart",
    ] {
        for seed in 1..=5 {
            let report = Certify::of(Kind::Macaroon.with(Mistake(name)))
                .seed(seed)
                .cases(100)
                .generated_only()
                .run()
                .unwrap();
            assert_eq!(report.verdict(), Verdict::Fail, "{name}, seed {seed}");
        }
    }
}
