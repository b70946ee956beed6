use crate::tenter;

/// One seed of the whole matrix. Each requirement has a fault, so each is shown to be able to fail.
#[test]
fn every_catalogued_fault_is_caught_under_its_requirement() {
    let run = tenter("faults --seeds 1").exits(0);
    assert!(run.text.matches(" 1/1 ").count() >= 150, "{}", run.text);
}
