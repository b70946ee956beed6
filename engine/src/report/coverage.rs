//! What a run reached of a subject that lists its own operations.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::text::{counted, excerpt};

/// A subject can make up new noise for ever, and nobody reads more than this.
const MAX_LISTED: usize = 32;

/// A matrix of operations against attacks, and what the suite's control still lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// The requirement that is held only once every required goal is met.
    pub control: String,
    /// The columns.
    pub attacks: Vec<String>,
    pub operations: Vec<Reach>,
    /// Those of the subject as a whole.
    pub goals: Vec<Goal>,
    pub remarks: BTreeSet<String>,
    /// The operations that were never called, each with its reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, String>,
    /// What `leave-out` holds in the settings, for a subject that the key applies to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leave_out: Option<Vec<String>>,
}

/// One row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub name: String,
    /// What it takes and gives, as Tenter understood it.
    pub about: String,
    /// The kinds of value that it gave before the cases began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub yields: Vec<String>,
    /// For each attack that applies to it.
    pub witnesses: BTreeMap<String, u64>,
    pub goals: Vec<Goal>,
    /// The last error that it gave an owner.
    pub refusal: Option<String>,
    /// Whether an owner's call succeeded before the cases began.
    #[serde(default)]
    pub works: bool,
    pub internal_errors: u64,
    pub last_internal_error: Option<String>,
    /// The parts of its replies that the subject asked not to be compared.
    pub ignored: Vec<String>,
    /// The parts that were seen to change by themselves, and so were not compared.
    pub noise: BTreeSet<String>,
    /// Whether it is open to anybody on purpose, so that its goals are not required.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub public: bool,
    /// Lines for the settings that may make it succeed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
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
    Public(usize),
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
            Mark::Public(place) => self.operations[*place].public = true,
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
            own.public |= same.public;
            own.noise.extend(same.noise.iter().cloned());
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.goals.iter().all(|goal| goal.met || !goal.required)
            && self.operations.iter().all(Reach::is_complete)
    }

    /// What the run did not get to see, a sentence each.
    pub fn lacks(&self) -> Vec<String> {
        let general = self.goals.iter().filter(|goal| !goal.met);
        let general = general.map(|goal| format!("Not exercised: {}.", goal.lack));
        let own = self.operations.iter().filter_map(Reach::lacks);
        let advice = self.lines_to_leave_out(|operation| !operation.is_complete());
        own.chain(general).chain(advice.into_iter().flatten()).collect()
    }

    /// How to accept the operations that fall short. A list of JSON strings is also TOML.
    pub fn lines_to_leave_out(&self, falls_short: fn(&Reach) -> bool) -> Option<[String; 2]> {
        let lacking = self.operations.iter().filter(|operation| falls_short(operation));
        let lacking: Vec<_> = lacking.map(|operation| &operation.name).collect();
        let listed = self.leave_out.as_ref().filter(|_| !lacking.is_empty())?;
        let all: Vec<_> =
            listed.iter().chain(lacking).map(|name| json!(name).to_string()).collect();
        let advice = "To accept what fell short as left out, set this at the top of tenter.toml:";
        Some([advice.into(), format!("leave-out = [{}]", all.join(", "))])
    }

    /// Operations with the same reason share a sentence.
    pub fn omissions(&self) -> Vec<String> {
        let reasons = self.left_out.iter().map(|(name, reason)| (reason.clone(), name.as_str()));
        grouped(reasons).map(|(reason, names)| format!("Left out, {reason}: {names}")).collect()
    }

    /// What was not compared or went wrong, a sentence each.
    pub fn asides(&self) -> Vec<String> {
        let ignored = self.not_compared("as declared", |one| one.ignored.iter().collect());
        let noise = self.not_compared("as noise", |one| one.noise.iter().collect());
        let internal = self.operations.iter().filter_map(Reach::internal_errors);
        let public = self.operations.iter().filter(|operation| operation.public);
        let public = grouped(public.map(|operation| (String::new(), operation.name.as_str())))
            .map(|(_, names)| format!("Public, and so only searched for markers: {names}"));
        let own = self.remarks.iter().cloned().chain(self.omissions()).chain(public);
        own.chain(ignored).chain(noise).chain(internal).collect()
    }

    /// Operations with the same paths share a sentence.
    fn not_compared(&self, why: &str, paths: fn(&Reach) -> Vec<&String>) -> Vec<String> {
        let listed =
            |operation| -> Vec<&str> { paths(operation).into_iter().map(AsRef::as_ref).collect() };
        let all = self.operations.iter().map(|one| (listed(one).join(", "), one.name.as_str()));
        let groups = grouped(all.filter(|(paths, _)| !paths.is_empty()));
        groups.map(|(paths, names)| format!("Not compared in {names}, {why}: {paths}")).collect()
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
    fn is_complete(&self) -> bool {
        self.public || self.goals.iter().all(|goal| goal.met || !goal.required)
    }

    /// Once it has never succeeded, its other lacks are no news. That goal comes first.
    fn lacks(&self) -> Option<String> {
        let goal = self.goals.iter().find(|goal| !goal.met && !self.public)?;
        let label = if !self.is_complete() { "Not exercised" } else { "Partly exercised" };
        let refusal = self.refusal.as_ref().filter(|_| !self.is_complete());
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

/// Each key, with the list of the names that have it.
fn grouped<'a>(
    named: impl Iterator<Item = (String, &'a str)>,
) -> impl Iterator<Item = (String, String)> {
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    named.for_each(|(key, name)| groups.entry(key).or_default().push(excerpt(name)));
    groups.into_iter().map(|(key, names)| (key, names.join(", ")))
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
