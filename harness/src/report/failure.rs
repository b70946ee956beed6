//! A violation, with the case that shows it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::case::Case;
use crate::engine::{Checked, Outcome, names_in};
use crate::requirement::Requirement;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Failure {
    pub requirement: String,
    /// The case's requests, the observing one included; `hello`, `open` and a kill not.
    pub steps: u64,
    /// The saved case, relative to the report.
    pub file: String,
    /// The command that runs the saved case again.
    pub replay: Option<String>,
    /// False if the case did not fail again, or if there was no chance to try. It is then unshrunk.
    pub reproduced: bool,
    /// In a replay, the case's own file.
    pub origin: Option<String>,
    /// The observing step comes last.
    pub timeline: Vec<Entry>,
    pub expected: String,
    pub got: String,
    /// How the names in the case are related.
    pub hint: Option<String>,
    /// What `file` holds.
    pub case: Value,
}

/// One step of a timeline. Everything but printable ASCII is spelled out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Entry {
    /// The tenant or principal that acts; empty for the set-up and the machine.
    pub lane: String,
    pub action: String,
    /// What came of it.
    pub note: String,
    /// Whether the subject is killed or crashes here.
    pub crash: bool,
}

impl Entry {
    pub fn new(lane: impl Into<String>, action: impl Into<String>) -> Self {
        Self { lane: lane.into(), action: action.into(), ..Self::default() }
    }
}

impl Failure {
    pub fn new<S: Checked>(
        requirement: Requirement,
        steps: &[S::Step],
        outcome: &Outcome,
        reproduced: bool,
    ) -> Self {
        let record = |index: usize| outcome.steps.get(index);
        let observing = outcome.finding.as_ref().map_or(usize::MAX, |finding| finding.step);
        let sent = || {
            steps
                .iter()
                .enumerate()
                .filter(|(index, _)| record(*index).is_none_or(|record| !record.skipped))
        };
        let observed = || sent().take_while(|(index, _)| *index <= observing);
        let entry = |(index, step)| Entry {
            note: record(index).map(|record| record.note.clone()).unwrap_or_default(),
            ..S::describe(step)
        };
        // An adapter that buffers its replies can die at a later request than the first unanswered.
        let kept =
            if requirement == S::NO_CRASH { steps.len() } else { observing.saturating_add(1) };
        let mut saved: Vec<_> =
            sent().take_while(|(index, _)| *index < kept).map(|(_, step)| step.clone()).collect();
        while let Err((index, _)) = S::validate(&saved) {
            saved.remove(index);
        }
        let (expected, got) = outcome
            .finding
            .as_ref()
            .map(|finding| (finding.expected.clone(), finding.got.clone()))
            .unwrap_or_default();
        Self {
            requirement: requirement.id().into(),
            steps: observed()
                .map(|(index, _)| record(index).map_or(1, |record| record.requests))
                .sum(),
            file: String::new(),
            replay: None,
            reproduced,
            origin: None,
            timeline: observed().map(entry).collect(),
            expected,
            got,
            hint: reproduced.then(|| hint::<S>(&json!(saved))).flatten(),
            case: json!(Case { violated: Some(requirement), ..Case::new(S::SUITE, saved) }),
        }
    }
}

fn hint<S: Checked>(steps: &Value) -> Option<String> {
    let names = names_in(steps, S::NAME_FIELDS);
    let pairs = names
        .iter()
        .enumerate()
        .flat_map(|(index, one)| names[..index].iter().map(move |other| (one, other)));
    let mut alike = pairs.filter(|((field, _), (other_field, _))| field.1 == other_field.1);
    alike.find_map(|(((field, _), one), (_, other))| {
        crate::names::explain(if *field == "tenant" { field } else { "name" }, one, other)
    })
}
