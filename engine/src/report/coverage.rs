//! What a run reached of a subject that lists its own operations.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::text::{counted, excerpt};

/// A subject can make up new noise for ever, and nobody reads more than this.
const MAX_LISTED: usize = 32;

/// A matrix of operations against attacks, and what the suite's control still lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Coverage {
    /// The requirement that is held only once every required goal is met.
    pub control: String,
    /// The columns.
    pub attacks: Vec<String>,
    pub operations: Vec<Reach>,
    /// Those of the subject as a whole.
    pub goals: Vec<Goal>,
    pub remarks: BTreeSet<String>,
}

/// One row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub name: String,
    /// What it takes and gives, as Tenter understood it.
    pub about: String,
    /// For each attack that applies to it.
    pub witnesses: BTreeMap<String, u64>,
    pub goals: Vec<Goal>,
    /// The last error that it gave an owner.
    pub refusal: Option<String>,
    pub internal_errors: u64,
    pub last_internal_error: Option<String>,
    /// The parts of its replies that the subject asked not to be compared.
    pub ignored: Vec<String>,
    /// The parts that were seen to change by themselves, and so were not compared.
    pub noise: BTreeSet<String>,
}

/// Something that a run should get to see.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Goal {
    /// What is true until it is met.
    pub lack: String,
    pub required: bool,
    pub met: bool,
}

/// What a case adds to the coverage. A number is the place of an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    Witness(usize, &'static str),
    /// Names the goal by its lack.
    Met(Option<usize>, Cow<'static, str>),
    Refused(usize, String),
    Internal(usize, String),
    Noise(usize, String),
    Remark(String),
}

impl Coverage {
    pub(crate) fn mark(&mut self, mark: &Mark) {
        match mark {
            Mark::Witness(place, attack) => {
                if let Some(count) = self.operations[*place].witnesses.get_mut(*attack) {
                    *count += 1;
                }
            }
            Mark::Met(place, lack) => {
                let goals = match place {
                    Some(place) => &mut self.operations[*place].goals,
                    None => &mut self.goals,
                };
                goals.iter_mut().filter(|goal| goal.lack == *lack).for_each(|goal| goal.met = true);
            }
            Mark::Refused(place, error) => self.operations[*place].refusal = Some(error.clone()),
            Mark::Internal(place, error) => {
                self.operations[*place].internal_errors += 1;
                self.operations[*place].last_internal_error = Some(error.clone());
            }
            Mark::Noise(place, path) => list(&mut self.operations[*place].noise, path),
            Mark::Remark(remark) => list(&mut self.remarks, remark),
        }
    }

    /// Adds that of another shard.
    pub(super) fn absorb(&mut self, other: &Self) {
        meet(&mut self.goals, &other.goals);
        self.remarks.extend(other.remarks.iter().cloned());
        for own in &mut self.operations {
            let Some(same) = other.operations.iter().find(|same| same.name == own.name) else {
                continue;
            };
            for (attack, count) in &mut own.witnesses {
                *count = count.saturating_add(same.witnesses.get(attack).copied().unwrap_or(0));
            }
            meet(&mut own.goals, &same.goals);
            own.refusal = own.refusal.take().or(same.refusal.clone());
            own.internal_errors = own.internal_errors.saturating_add(same.internal_errors);
            own.last_internal_error =
                own.last_internal_error.take().or(same.last_internal_error.clone());
            own.noise.extend(same.noise.iter().cloned());
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        let of_operations = self.operations.iter().flat_map(|operation| &operation.goals);
        self.goals.iter().chain(of_operations).all(|goal| goal.met || !goal.required)
    }

    /// What the run did not get to see, a sentence each.
    pub fn lacks(&self) -> Vec<String> {
        let general = self.goals.iter().filter(|goal| !goal.met);
        let general = general.map(|goal| format!("Not exercised: {}.", goal.lack));
        self.operations.iter().filter_map(Reach::lacks).chain(general).collect()
    }

    /// What was not compared or went wrong, a sentence each.
    pub fn asides(&self) -> Vec<String> {
        let ignored = self.not_compared("as declared", |one| one.ignored.iter().collect());
        let noise = self.not_compared("as noise", |one| one.noise.iter().collect());
        let internal = self.operations.iter().filter_map(Reach::internal_errors);
        self.remarks.iter().cloned().chain(ignored).chain(noise).chain(internal).collect()
    }

    /// Operations with the same paths share a sentence.
    fn not_compared(&self, why: &str, paths: fn(&Reach) -> Vec<&String>) -> Vec<String> {
        let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for operation in self.operations.iter().filter(|operation| !paths(operation).is_empty()) {
            let paths: Vec<_> = paths(operation).into_iter().map(String::as_str).collect();
            groups.entry(paths.join(", ")).or_default().push(excerpt(&operation.name));
        }
        let sentence = |(paths, names): (String, Vec<String>)| {
            format!("Not compared in {}, {why}: {paths}", names.join(", "))
        };
        groups.into_iter().map(sentence).collect()
    }

    /// The header, and then each row. An attack that does not apply has a dash.
    pub(super) fn table(&self) -> Vec<Vec<String>> {
        let row = |operation: &Reach| {
            let count = |attack| operation.witnesses.get(attack).map_or("-".into(), u64::to_string);
            [operation.name.clone()].into_iter().chain(self.attacks.iter().map(count)).collect()
        };
        let header = ["operation".to_owned()].into_iter().chain(self.attacks.iter().cloned());
        [header.collect()].into_iter().chain(self.operations.iter().map(row)).collect()
    }
}

impl Reach {
    /// Once it has never succeeded, its other lacks are no news. That goal comes first.
    fn lacks(&self) -> Option<String> {
        let goal = self.goals.iter().find(|goal| !goal.met)?;
        let label = if goal.required { "Not exercised" } else { "Partly exercised" };
        let refusal = self.refusal.as_ref().filter(|_| goal.required);
        let refusal =
            refusal.map(|error| format!(" Its last refusal: {error}")).unwrap_or_default();
        Some(format!("{label}: {} {}.{refusal}", excerpt(&self.name), goal.lack))
    }

    fn internal_errors(&self) -> Option<String> {
        let errors = counted(self.internal_errors, "internal error");
        let last = self.last_internal_error.as_ref()?;
        Some(format!("The operation {} gave {errors}. The last: {last}", excerpt(&self.name)))
    }
}

fn meet(goals: &mut [Goal], others: &[Goal]) {
    for goal in goals {
        goal.met |= others.iter().any(|other| other.met && other.lack == goal.lack);
    }
}

fn list(listed: &mut BTreeSet<String>, item: &str) {
    if listed.len() < MAX_LISTED && !listed.contains(item) {
        listed.insert(item.to_owned());
    }
}
