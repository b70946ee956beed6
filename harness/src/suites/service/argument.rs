//! A call's arguments as a case holds them: JSON, with holes that are filled as the case runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const HOLES: [&str; 9] =
    ["$marker", "$quote", "$half", "$name", "$like", "$tenant", "$from", "$join", "$number"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub(crate) enum Argument {
    Hole(Hole),
    Array(Vec<Argument>),
    Object(BTreeMap<String, Argument>),
    Plain(Value),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) enum Hole {
    /// Text that belongs to the caller. Markers whose labels begin with `w` share their first half.
    #[serde(rename = "$marker")]
    Marker(String),
    /// Anybody's marker, as text to search for.
    #[serde(rename = "$quote")]
    Quote(String),
    /// The first half of anybody's marker.
    #[serde(rename = "$half")]
    Half(String),
    /// This name, with a new ending in each run on a subject that keeps its data.
    #[serde(rename = "$name")]
    Name(String),
    /// A name that is drawn from a pattern.
    #[serde(rename = "$like")]
    Like(Like),
    /// What the subject knows this tenant of the case as.
    #[serde(rename = "$tenant")]
    Tenant(String),
    /// A value that an earlier step was given.
    #[serde(rename = "$from")]
    From(Source),
    /// The parts as one text.
    #[serde(rename = "$join")]
    Join(Vec<Argument>),
    /// The number that a text spells.
    #[serde(rename = "$number")]
    Number(Box<Argument>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Like {
    /// The same label gives the same name.
    pub label: String,
    pub pattern: String,
    pub shortest: usize,
    pub longest: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    /// The label of the step.
    pub step: String,
    pub kind: String,
    /// Which of the values of that kind in its reply. It wraps around.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub index: usize,
}

fn is_zero(index: &usize) -> bool {
    *index == 0
}

impl Default for Argument {
    fn default() -> Self {
        Self::Object(BTreeMap::new())
    }
}

impl From<Hole> for Argument {
    fn from(hole: Hole) -> Self {
        Self::Hole(hole)
    }
}

impl Argument {
    pub fn text(text: &str) -> Self {
        Self::Plain(text.into())
    }

    /// The parts as one text, without those that are empty.
    pub fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().filter(|part| *part != Self::text("")).collect();
        <[Self; 1]>::try_from(parts).map_or_else(|parts| Hole::Join(parts).into(), |[only]| only)
    }

    /// Itself and all below it.
    pub fn parts(&self) -> Vec<&Self> {
        let mut parts = vec![self];
        let mut next = 0;
        while let Some(part) = parts.get(next).copied() {
            match part {
                Self::Array(items) | Self::Hole(Hole::Join(items)) => parts.extend(items),
                Self::Object(members) => parts.extend(members.values()),
                Self::Hole(Hole::Number(text)) => parts.push(text),
                Self::Hole(_) | Self::Plain(_) => {}
            }
            next += 1;
        }
        parts
    }

    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.parts().into_iter().filter_map(|part| match part {
            Self::Hole(hole) => Some(hole),
            _ => None,
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.holes().filter_map(|hole| match hole {
            Hole::From(source) => Some(source),
            _ => None,
        })
    }

    /// Those of every object in it.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        let members = self.parts().into_iter().filter_map(|part| match part {
            Self::Object(members) => Some(members),
            _ => None,
        });
        members.flat_map(BTreeMap::keys)
    }

    /// Those that a name stands under.
    pub fn keys_of_names(&self) -> Vec<&String> {
        let is_a_name = |hole: &Hole| matches!(hole, Hole::Name(_) | Hole::Like(_));
        let members = self.parts().into_iter().filter_map(|part| match part {
            Self::Object(members) => Some(members),
            _ => None,
        });
        let leaves = members.flatten().filter(|(_, member)| member.keys().next().is_none());
        leaves.filter(|(_, leaf)| leaf.holes().any(is_a_name)).map(|(key, _)| key).collect()
    }

    /// The key of an object that was meant as a hole, and is not well formed.
    pub fn broken_hole(&self) -> Option<&String> {
        self.keys().find(|key| HOLES.contains(&key.as_str()))
    }

    pub fn change_sources(&mut self, change: &mut impl FnMut(&mut Source)) {
        match self {
            Self::Hole(Hole::From(source)) => change(source),
            Self::Array(items) | Self::Hole(Hole::Join(items)) => {
                items.iter_mut().for_each(|item| item.change_sources(change));
            }
            Self::Object(members) => {
                members.values_mut().for_each(|member| member.change_sources(change));
            }
            Self::Hole(_) | Self::Plain(_) => {}
        }
    }

    /// The JSON, with what `fill` gives for each hole that has no parts. `None` if it gives none.
    pub fn filled(&self, fill: &mut impl FnMut(&Hole) -> Option<Value>) -> Option<Value> {
        match self {
            Self::Plain(value) => Some(value.clone()),
            Self::Array(items) => items.iter().map(|item| item.filled(fill)).collect(),
            Self::Object(members) => {
                members.iter().map(|(key, member)| Some((key, member.filled(fill)?))).collect()
            }
            Self::Hole(Hole::Join(parts)) => {
                let texts = parts.iter().map(|part| part.filled(fill).map(|part| as_text(&part)));
                texts.collect::<Option<String>>().map(Value::from)
            }
            Self::Hole(Hole::Number(text)) => {
                as_text(&text.filled(fill)?).parse().ok().map(Value::Number)
            }
            Self::Hole(hole) => fill(hole),
        }
    }
}

/// A string without its quotes, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
