//! The registry of requirements, and the profiles that name them.

mod profile;
mod table;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use profile::Profile;
pub(crate) use table::Requirement;

use crate::Capability;
use crate::capability::Capabilities;

/// A kind of subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Suite {
    /// An event store.
    Store,
    /// An authorizer of effects and lifecycle actions.
    Authorizer,
    /// A workflow runtime.
    Runtime,
}

impl Suite {
    pub(crate) const ALL: [Self; 3] = [Self::Store, Self::Authorizer, Self::Runtime];
}

impl fmt::Display for Suite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&crate::text::name_of(self))
    }
}

/// One row of the registry.
pub(crate) struct Definition {
    pub suite: Suite,
    pub rule: &'static str,
    /// A clause, `control` or `hardening`.
    pub source: &'static str,
    pub profiles: &'static [Profile],
    /// Any one of these sets is enough.
    pub needs: &'static [&'static [Capability]],
}

impl Requirement {
    pub fn of(suite: Suite) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(move |requirement| requirement.definition().suite == suite)
    }

    pub fn named(id: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().copied().find(|requirement| requirement.id() == id);
        found.ok_or_else(|| {
            format!("there is no requirement {id:?}; `tenter requirements` lists them")
        })
    }

    pub fn is_supported_by(self, capabilities: Capabilities) -> bool {
        self.definition().needs.iter().any(|needs| capabilities.covers(Capabilities::of(needs)))
    }

    /// The capabilities that it needs, in words.
    pub fn needs(self) -> String {
        let joined = |needs: &&[Capability]| {
            needs.iter().map(|need| need.name()).collect::<Vec<_>>().join(" and ")
        };
        self.definition().needs.iter().map(joined).collect::<Vec<_>>().join(" or ")
    }
}

/// A set of requirements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Requirements(u128);

const _: () = assert!(Requirement::ALL.len() <= u128::BITS as usize);

impl Requirements {
    pub const NONE: Self = Self(0);

    /// Adds the requirement if `wanted`.
    #[must_use]
    pub fn with(self, requirement: Requirement, wanted: bool) -> Self {
        Self(self.0 | u128::from(wanted) << requirement as u32)
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[must_use]
    pub fn without(self, requirement: Requirement) -> Self {
        Self(self.0 & !(1 << requirement as u32))
    }

    pub fn has(self, requirement: Requirement) -> bool {
        self.0 >> requirement as u32 & 1 == 1
    }

    pub fn iter(mut self) -> impl Iterator<Item = Requirement> {
        std::iter::from_fn(move || {
            let next = Requirement::ALL.get(self.0.trailing_zeros() as usize)?;
            self.0 &= self.0 - 1;
            Some(*next)
        })
    }
}

impl From<Requirement> for Requirements {
    fn from(requirement: Requirement) -> Self {
        Self::default().with(requirement, true)
    }
}

impl FromIterator<Requirement> for Requirements {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        requirements
            .into_iter()
            .fold(Self::default(), |set, requirement| set.with(requirement, true))
    }
}
