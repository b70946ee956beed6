//! What a kind of failure needs in order to show. A known failure covers only its own causes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::show;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// Plain steps show it, so no other failure of the requirement can be told from it.
    Anything,
    Name(Oddity),
    /// Something in a member that may hold any JSON.
    Value(Oddity),
    /// Steps that need this capability, or to which their suite gives this label.
    Step(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Oddity {
    /// A letter that a change of case would alter.
    Case,
    NonAscii,
    /// Any of these characters.
    Holds(String),
    /// In bytes.
    LongerThan(usize),
    DeeperThan(usize),
    /// An empty text or collection, a null or a boolean.
    Empty,
    /// A name that begins with a digit, or a number that is negative or past 16 bits.
    Numeric,
    /// A name that is part of another, or has another as a part.
    Overlapping,
    /// This name, or a member with this key.
    Exactly(String),
    /// An object with any member at all.
    Members,
}

impl Cause {
    /// Whether two failures that need these need the same unusual thing.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(one), Self::Name(other)) | (Self::Value(one), Self::Value(other)) => {
                match (one, other) {
                    (Oddity::Holds(one), Oddity::Holds(other)) => {
                        one.contains(|character| other.contains(character))
                    }
                    (Oddity::LongerThan(_), Oddity::LongerThan(_)) => true,
                    _ => one == other,
                }
            }
            (Self::Step(one), Self::Step(other)) => one == other,
            _ => false,
        }
    }
}

impl Oddity {
    /// For the oddities that one text can have by itself.
    pub(crate) fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Case => text.to_uppercase().to_lowercase() != text,
            Self::NonAscii => !text.is_ascii(),
            Self::Holds(characters) => text.contains(|one| characters.contains(one)),
            Self::LongerThan(bytes) => text.len() > *bytes,
            Self::Empty => text.is_empty(),
            Self::Exactly(word) => text == word,
            Self::DeeperThan(_) | Self::Numeric | Self::Overlapping | Self::Members => false,
        }
    }
}

/// `a name with ..., or a step with ...`
pub(crate) fn in_words(causes: &[Cause]) -> String {
    causes.iter().map(Cause::to_string).collect::<Vec<_>>().join(", or ")
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anything => out.write_str("nothing unusual"),
            Self::Name(Oddity::Exactly(name)) => write!(out, "the name {}", show(name)),
            Self::Name(oddity) => write!(out, "a name {oddity}"),
            Self::Value(oddity) => write!(out, "a value {oddity}"),
            Self::Step(label) => write!(out, "a step that uses {}", show(label)),
        }
    }
}

impl fmt::Display for Oddity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Case => out.write_str("with upper case"),
            Self::NonAscii => out.write_str("beyond ASCII"),
            Self::Holds(characters) => write!(out, "with any of {}", show(characters)),
            Self::LongerThan(bytes) => write!(out, "over {bytes} bytes"),
            Self::DeeperThan(levels) => write!(out, "over {levels} levels deep"),
            Self::Empty => out.write_str("that is empty"),
            Self::Numeric => out.write_str("like a number, or past the usual ones"),
            Self::Overlapping => out.write_str("that is part of another"),
            Self::Exactly(key) => write!(out, "with the key {}", show(key)),
            Self::Members => out.write_str("with members"),
        }
    }
}
