//! The store's test in proptest-state-machine.
//!
//! It comes in two styles. With `INVARIANT`, everything is looked at after each transition.
//! Without it, each look is a transition of its own, and everything is looked at once, at the end.

mod check;
mod model;
mod names;
mod transitions;

use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestError, TestRunner};
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

use crate::{Attempt, Fallible};
use check::{FAULT, StoreTest};
use model::{Reference, Transition};

/// The length of the shrunk case, if one fails.
pub fn run<const INVARIANT: bool>(attempt: &Attempt, most: usize) -> Fallible<Option<u64>> {
    FAULT.set(attempt.fault);
    // Printing a panic for each candidate would be charged to shrinking.
    std::panic::set_hook(Box::new(|_| {}));
    let config = config(attempt);
    // `prop_state_machine!` does the same, but as a `#[test]`, which hides the shrunk case.
    let cases = Reference::<INVARIANT>::sequential_strategy(1..=most);
    let result = TestRunner::new(config.clone()).run(&cases, |(model, transitions, seen)| {
        StoreTest::<INVARIANT>::test_sequential(config.clone(), model, transitions, seen);
        Ok(())
    });
    match result {
        Ok(()) => Ok(None),
        Err(TestError::Fail(_, (_, transitions, _))) => Ok(Some(length(&transitions))),
        Err(TestError::Abort(reason)) => Err(reason.to_string().into()),
    }
}

fn config(attempt: &Attempt) -> Config {
    Config {
        cases: attempt.cases,
        rng_seed: RngSeed::Fixed(attempt.seed),
        // The faster of proptest's two generators.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        // Only the CPU cap may end an attempt early.
        max_local_rejects: u32::MAX,
        max_shrink_iters: 1_000_000,
        ..Config::default()
    }
}

/// Tenter counts the look that shows a fault, so one is added where no transition is that look.
fn length(transitions: &[Transition]) -> u64 {
    let ends_in_look = transitions.last().is_some_and(|last| last.action.is_look());
    transitions.len() as u64 + u64::from(!ends_in_look)
}
