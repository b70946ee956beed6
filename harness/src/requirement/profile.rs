//! Named lists of the requirements that must hold.

use super::{Requirement, Suite};
use crate::Capability;
use crate::capability::Capabilities;

/// Version 1 of a profile. A requirement that is added later joins a new version only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Profile {
    /// `isolation`, `grants` or `core`: the least that a subject of each suite must do.
    Basic,
    Adr0024,
    Adr0111,
    Full,
}

impl Profile {
    pub const ALL: [Self; 4] = [Self::Basic, Self::Adr0024, Self::Adr0111, Self::Full];

    /// Takes a name with or without its version.
    pub fn named(name: &str, suite: Suite) -> Result<Self, String> {
        let matches =
            |profile: &Self| [name, &format!("{name}@1")].contains(&profile.name(suite).as_str());
        Self::ALL.into_iter().find(matches).ok_or_else(|| {
            let known = Self::ALL.map(|profile| profile.name(suite)).join(", ");
            format!("the {suite} suite has no profile {name:?}; it has {known}")
        })
    }

    pub fn name(self, suite: Suite) -> String {
        let name = match (self, suite) {
            (Self::Basic, Suite::Store) => "isolation",
            (Self::Basic, Suite::Authorizer) => "grants",
            (Self::Basic, Suite::Runtime) => "core",
            (Self::Adr0024, _) => "adr-0024",
            (Self::Adr0111, _) => "adr-0111",
            (Self::Full, _) => "full",
        };
        format!("{name}@1")
    }

    /// `full` leaves out only what storage inside one process cannot do.
    pub fn requires(self, requirement: Requirement, capabilities: Capabilities) -> bool {
        match (self, requirement) {
            (Self::Full, Requirement::Durable) => capabilities.has(Capability::Durable),
            (Self::Full, Requirement::OneWinner) => capabilities.has(Capability::Shared),
            (Self::Full, _) => true,
            _ => requirement.definition().profiles.contains(&self),
        }
    }
}
