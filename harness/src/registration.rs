//! What a suite's folder gives the rest of the crate.

use tenter_engine::AnySuite;

#[cfg(feature = "cli")]
use crate::backends::{BuiltInSubject, Parts};
#[cfg(feature = "cli")]
use crate::faults::Fault;

pub(crate) struct Registration {
    pub suite: &'static dyn AnySuite,
    /// The reference kernel, as a subject of this suite.
    #[cfg(feature = "cli")]
    pub built_in: fn(Parts) -> BuiltInSubject,
    /// The flags that say what its subject is made of.
    #[cfg(feature = "cli")]
    pub part_flags: &'static [&'static str],
    #[cfg(feature = "cli")]
    pub faults: fn() -> Vec<Fault>,
    /// Takes a request line and a reply line.
    #[cfg(feature = "fuzz")]
    pub check_reply: fn(&[u8], &[u8]),
    #[cfg(test)]
    pub case_schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema,
}
