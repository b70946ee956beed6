//! Tenter's generators under proptest: `cargo run --example proptest --features proptest`.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestError, TestRng, TestRunner};
use tenter::Certify;
use tenter::generate::{ForkCase, Generated, RelatedNames};
use tenter::runtime::Reference;

fn runner(cases: u32) -> TestRunner {
    let config = ProptestConfig { cases, failure_persistence: None, ..ProptestConfig::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

fn main() {
    let careless_key = |tenant: &str| tenant.trim().to_lowercase();
    let keys_differ = runner(2000).run(&any::<Generated<RelatedNames>>(), |pair| {
        prop_assert_ne!(careless_key(&pair.names[0]), careless_key(&pair.names[1]));
        Ok(())
    });
    assert!(matches!(keys_differ, Err(TestError::Fail(..))));
    println!("the careless key is caught: {keys_differ:?}");

    let kernel = Certify::runtime(Reference::default);
    let forks_hold = runner(50).run(&any::<Generated<ForkCase>>(), |case| Ok(case.check(&kernel)?));
    assert!(forks_hold.is_ok(), "{forks_hold:?}");
}
