//! The optional parts of the protocols.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// Something that a subject declares it can do. The protocol pages define each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named as in the protocol")]
pub enum Capability {
    AppendOnly,
    Batch,
    List,
    Paging,
    Subscribe,
    Copy,
    Delete,
    Truncate,
    Snapshots,
    Durable,
    Shared,
    Concurrent,
    Wildcard,
    Resources,
    Rules,
    Delegation,
    Expiry,
    Attenuate,
    LoomWire,
    Refs,
    Lifecycle,
    StoreFailures,
    Timers,
    Continuations,
    Access,
    Budgets,
    Records,
    Stamps,
    Codecs,
    Crypto,
    Lineage,
    Migrations,
    Restore,
    Dispatch,
    Forks,
    Audit,
    ReservedNames,
    Digests,
}

impl Capability {
    pub(crate) fn name(self) -> String {
        crate::text::name_of(&self)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let parsed: Result<Self, serde::de::value::Error> =
            Self::deserialize(name.into_deserializer());
        parsed.ok()
    }
}

/// A set of capabilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Capabilities(u64);

impl Capabilities {
    pub const ALL: Self = Self(u64::MAX);

    pub fn of(list: &[Capability]) -> Self {
        list.iter().fold(Self::default(), |set, capability| set.with(*capability, true))
    }

    /// Names that this version does not know are ignored, as the protocol says.
    pub fn named(names: &[String]) -> Self {
        Self::of(&names.iter().filter_map(|name| Capability::named(name)).collect::<Vec<_>>())
    }

    /// Adds the capability if `wanted`.
    pub fn with(self, capability: Capability, wanted: bool) -> Self {
        Self(self.0 | u64::from(wanted) << capability as u32)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, capability: Capability) -> bool {
        self.0 >> capability as u32 & 1 == 1
    }

    pub fn covers(self, needed: Self) -> bool {
        needed.0 & !self.0 == 0
    }
}
