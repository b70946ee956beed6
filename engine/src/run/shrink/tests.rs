//! The shrinker, on a subject that fails as soon as its history has some property.

use std::cell::Cell;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::*;
use crate::draw::Draw;
use crate::report::Entry;
use crate::requirement::FULL;
use crate::run::{Schedule, Shrinking};
use crate::subject::{Answer, Error, Handler, Hello, Open, Protocol, Source};
use crate::{Finding, Rerun, Setting, Shape, Stop, Trial};

crate::capabilities! { Unused }

crate::requirements! {
    Wanted "wanted" from "control" in [] needs [] "";
    Other "other" from "control" in [] needs [] "";
    Symptom "symptom" from "control" in [] needs [] "";
    NoCrash "no-crash" from "control" in [] needs [] "";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Step {
    name: String,
    number: i64,
    free: Value,
}

const SUSPECT: i64 = 77;

thread_local! {
    static BLAMES: Cell<u32> = const { Cell::new(0) };
}

type Fault = fn(&[Step]) -> Option<Requirement>;

#[derive(Clone, Copy, Debug, Default)]
struct Histories;

impl Vocabulary for Histories {
    const NAME: &str = "histories";
    type Step = Step;
    type Requirement = Requirement;
}

impl Protocol for Histories {
    type Capability = Capability;
    type Terms = ();
    type Request = Step;
    type Reply = Option<Requirement>;

    fn parse_reply(_request: &Step, body: &str) -> serde_json::Result<Self::Reply> {
        serde_json::from_str(body)
    }
}

impl Suite for Histories {
    type Clue = ();
    type Trace = ();
    type Memory = ();

    const NO_CRASH: Requirement = Requirement::NoCrash;
    const PROFILES: &[&str] = &[FULL];
    const SCHEDULE: Schedule<Self> = Schedule::of(0);
    const SHRINKING: Shrinking<Self> = Shrinking {
        name_fields: &[("name", "n")],
        free_fields: &["free"],
        defers_blame: |steps| steps.iter().all(|step| step.name != "unsteady"),
        ..Shrinking::PLAIN
    };

    fn generate(_draw: &mut Draw<'_, '_>, _shape: &Shape<Self>) -> Vec<Step> {
        Vec::new()
    }

    fn run(steps: &[Step], trial: &mut Trial<'_, Self>) -> Result<(), Stop<Self>> {
        for (index, step) in steps.iter().enumerate() {
            trial.step = index;
            if let Ok(Some(violated)) = trial.call(step.clone())? {
                return Err(Finding::new(Requirements::from(violated), index, "", "").into());
            }
        }
        Ok(())
    }

    fn describe(_step: &Step) -> Entry {
        Entry::default()
    }

    /// A `Symptom` is `Wanted` only if the case has a suspect.
    fn blame(
        steps: &[Step],
        finding: &Finding<Self>,
        _outcome: &Outcome<Self>,
        _rerun: &mut Rerun<'_, Self>,
    ) -> Result<Requirements, Lost> {
        BLAMES.set(BLAMES.get() + 1);
        let is_wanted = finding.violated.has(Requirement::Symptom)
            && steps.iter().any(|step| step.number == SUSPECT);
        Ok(if is_wanted { Requirement::Wanted.into() } else { finding.violated })
    }
}

struct Subject(Fault, Vec<Step>);

impl Handler<Histories> for Subject {
    fn hello(&self) -> Hello {
        Hello::new("", "", &Vec::from_iter(Capabilities::NONE.iter()))
    }

    fn open(&mut self, _open: &Open) -> Result<(), Error> {
        self.1.clear();
        Ok(())
    }

    fn handle(&mut self, step: &Step) -> Answer<Histories> {
        self.1.push(step.clone());
        Ok(self.0(&self.1))
    }
}

const AMPLE: Duration = Duration::from_secs(3600);

fn shrunk(fault: Fault, steps: Vec<Step>) -> Option<Vec<Step>> {
    shrunk_for(&Goal::new(Requirement::Wanted, Instant::now() + AMPLE), fault, steps)
}

fn shrunk_for(goal: &Goal<'_, Histories>, fault: Fault, steps: Vec<Step>) -> Option<Vec<Step>> {
    let source = Source::in_process(move || Subject(fault, Vec::new()));
    let mut session = Session::start(source, Setting::default(), Default::default()).unwrap();
    shrink(&mut session, steps, goal).unwrap().map(|(steps, _)| steps)
}

fn step(name: &str, number: i64) -> Step {
    Step { name: name.into(), number, free: json!({ "long": ["text of any kind", 1, 2] }) }
}

/// The planted steps, in order, among up to 60 others.
fn among_noise(seed: u64, planted: &[Step]) -> Vec<Step> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut steps = Vec::new();
    for one in planted {
        steps.extend((0..random.usize(..30)).map(|_| step("noise", random.i64(0..50))));
        steps.push(one.clone());
    }
    steps
}

fn numbers(steps: &[Step]) -> Vec<i64> {
    steps.iter().map(|step| step.number).collect()
}

#[test]
fn noise_goes_and_numbers_fall_to_their_thresholds() {
    let fault: Fault = |steps| {
        let (last, before) = steps.split_last()?;
        let is_armed = before.iter().any(|step| step.number >= 700);
        (is_armed && (100..700).contains(&last.number)).then_some(Requirement::Wanted)
    };
    for seed in 0..30 {
        let steps = shrunk(fault, among_noise(seed, &[step("a", 9876), step("b", 555)])).unwrap();
        assert_eq!(numbers(&steps), [700, 100], "seed {seed}");
        assert_eq!([&steps[0].free, &steps[1].free], ["m1", "m2"]);
    }
}

#[test]
fn related_names_are_simplified_together() {
    let fault: Fault = |steps| {
        let (last, before) = steps.split_last()?;
        let is_twin = |step: &Step| step.name != last.name && step.name.to_uppercase() == last.name;
        before.iter().any(is_twin).then_some(Requirement::Wanted)
    };
    for seed in 0..10 {
        let steps = shrunk(fault, among_noise(seed, &[step("acme", 1), step("ACME", 1)])).unwrap();
        assert_eq!([&steps[0].name, &steps[1].name], ["n1", "N1"], "seed {seed}");
    }
}

#[test]
fn steps_that_only_go_in_pairs_go() {
    let fault: Fault = |steps| {
        let is_last = steps.last()?.number == 100;
        (is_last && steps.iter().filter(|step| step.number == 60).count() % 2 == 0)
            .then_some(Requirement::Wanted)
    };
    let steps = [60, 1, 60, 100].map(|number| step("a", number)).to_vec();
    assert_eq!(numbers(&shrunk(fault, steps).unwrap()), [100]);
}

#[test]
fn it_does_not_slip_to_another_requirement() {
    let fault: Fault = |steps| match steps.last()?.number {
        0..100 => None,
        _ if steps.len() < 3 => Some(Requirement::Other),
        _ => Some(Requirement::Wanted),
    };
    let steps = [5, 5, 5, 5, 5, 200].map(|number| step("a", number)).to_vec();
    assert_eq!(numbers(&shrunk(fault, steps).unwrap()), [0, 0, 100]);
}

#[test]
fn a_steady_case_is_blamed_only_before_and_after_it_is_shrunk() {
    let fault: Fault = |steps| {
        let is_armed = steps.iter().any(|step| step.number == SUSPECT);
        (is_armed && steps.last()?.number >= 100).then_some(Requirement::Symptom)
    };
    let blames_with = |name| {
        BLAMES.set(0);
        let steps = among_noise(1, &[step(name, SUSPECT), step("b", 555)]);
        assert_eq!(numbers(&shrunk(fault, steps).unwrap()), [SUSPECT, 100]);
        BLAMES.get()
    };
    assert_eq!(blames_with("steady"), 3);
    assert!(blames_with("unsteady") > 10);
}

#[test]
fn it_does_not_slip_to_another_cause_of_the_same_symptom() {
    let fault: Fault = |steps| (steps.last()?.number >= 100).then_some(Requirement::Symptom);
    let steps = among_noise(1, &[step("a", SUSPECT), step("b", 555)]);
    assert_eq!(numbers(&shrunk(fault, steps).unwrap()), [SUSPECT, 100]);
}

#[test]
fn a_case_that_does_not_fail_again_is_not_shrunk() {
    assert_eq!(shrunk(|_| None, vec![step("a", 1)]), None);
}

#[test]
fn a_case_that_gets_shorter_is_shrunk_past_the_deadline_but_not_past_the_limit() {
    let fault: Fault = |steps| (steps.last()?.number >= 100).then_some(Requirement::Wanted);
    let steps = [1, 2, 200, 3].map(|number| step("a", number)).to_vec();
    let past = Instant::now() - Duration::from_millis(1);
    for (limit, expected) in [(past + AMPLE, vec![100]), (past, vec![1, 2, 200])] {
        let goal = Goal { extension: AMPLE, limit, ..Goal::new(Requirement::Wanted, past) };
        assert_eq!(numbers(&shrunk_for(&goal, fault, steps.clone()).unwrap()), expected);
    }
}
