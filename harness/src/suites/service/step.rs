//! The steps of a `service` case.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tenter_engine::report::Entry;
use tenter_engine::text::{excerpt, show};

use super::argument::Argument;
use super::messages::Forgery;
use super::{Capabilities, Capability};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "ServiceStep"))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Step {
    Call(Call),
    /// Repeats the read with this label, and compares the answers.
    Again(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "ServiceCall"))]
pub(crate) struct Call {
    /// What later steps know it as.
    #[serde(rename = "as", default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The tenant. Without one, the call is anonymous.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    pub operation: String,
    #[serde(default)]
    pub args: Argument,
    /// Whether it starts at the same moment as the call before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub together: bool,
    /// How the caller's credential is altered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forged: Option<Forgery>,
}

impl Step {
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            Self::Again(_) => None,
        }
    }

    pub fn needs(&self) -> Capabilities {
        let Some(call) = self.call() else { return Capabilities::NONE };
        Capabilities::NONE
            .with(Capability::Anonymous, call.caller.is_none())
            .with(Capability::Concurrent, call.together)
            .with(Capability::Credentials, call.forged.is_some())
    }

    pub fn without_forgery(&self) -> Self {
        match self {
            Self::Call(call) => Self::Call(Call { forged: None, ..call.clone() }),
            Self::Again(_) => self.clone(),
        }
    }

    pub fn describe(&self) -> Entry {
        match self {
            Self::Call(call) => Entry::new(
                lane(call.caller.as_deref()),
                format!("{} {}", excerpt(&call.operation), show(&call.args)),
            ),
            Self::Again(label) => Entry::new("", format!("the read {} again", show(label))),
        }
    }
}

pub(super) fn lane(tenant: Option<&str>) -> String {
    tenant.map_or("no tenant".into(), |tenant| format!("tenant {}", show(tenant)))
}

/// The place of the call with this label.
pub(super) fn place_of(steps: &[Step], label: &str) -> Option<usize> {
    let has_it = |call: &Call| call.label.as_deref() == Some(label);
    steps.iter().position(|step| step.call().is_some_and(has_it))
}

/// The call that a step makes, or makes again.
pub(super) fn call_at(steps: &[Step], place: usize) -> Option<&Call> {
    match steps.get(place)? {
        Step::Call(call) => Some(call),
        Step::Again(label) => steps[place_of(&steps[..place], label)?].call(),
    }
}

pub(super) fn validate(steps: &[Step]) -> Result<(), (usize, String)> {
    let mut labels = HashSet::new();
    for (place, step) in steps.iter().enumerate() {
        let named: Vec<&String> = match step {
            Step::Call(call) => call.args.sources().map(|source| &source.step).collect(),
            Step::Again(label) => vec![label],
        };
        if let Some(label) = named.into_iter().find(|label| !labels.contains(label)) {
            return Err((place, format!("no earlier step has the label {}", show(label))));
        }
        let Some(call) = step.call() else { continue };
        if !matches!(call.args, Argument::Object(_)) {
            return Err((place, "`args` must be an object".into()));
        }
        if let Some(key) = call.args.broken_hole() {
            return Err((place, format!("the `{key}` in `args` is not well formed")));
        }
        if let Some(label) = call.label.as_ref().filter(|label| !labels.insert(*label)) {
            return Err((place, format!("the label {} is taken", show(label))));
        }
    }
    Ok(())
}
