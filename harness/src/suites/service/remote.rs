//! What the suite asks of a subject that Tenter reaches by itself, with no adapter.

use serde_json::Value;
use tenter_engine::report::Coverage;

use super::messages::{Invocation, Way};

pub(crate) trait Remote: Send + Sync {
    /// The ways in which its credentials can be altered.
    fn forgeries(&self) -> Vec<Way>;
    /// Adds what was left out, and advice for the operations that did not work.
    fn annotate(&self, coverage: &mut Coverage);
    /// How to say that the names under these keys are unique across tenants.
    fn advice_on_a_clash(&self, operation: &str, keys: &[&String]) -> Option<String>;
    /// Shell lines that make the calls.
    fn commands(&self, transcript: &Transcript<'_>) -> Vec<String>;
}

/// The calls of a failing case. Each value that one passed to another is a [`variable`].
#[derive(Default)]
pub(crate) struct Transcript<'a> {
    /// With their results.
    pub calls: Vec<(Invocation, Option<&'a Value>)>,
    /// The place of the call that gave each, and its value.
    pub variables: Vec<(usize, Value)>,
}

/// What stands for a variable in a transcript. No encoding changes it.
pub(crate) fn variable(place: usize) -> String {
    format!("TENTERVARIABLE{place}X")
}

/// What stands in arguments for the id that the service knows a tenant by.
pub(crate) fn id_of(tenant: &str) -> String {
    format!("<id of {tenant}>")
}
