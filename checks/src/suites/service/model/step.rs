//! The steps of a `service` case.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tenter_engine::report::Entry;
use tenter_engine::text::{excerpt, show};

use super::argument::Argument;
use super::messages::Forgery;
use crate::suites::service::authority::claim::{Claim, Minted};
use crate::suites::service::{Capabilities, Capability};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema), schemars(rename = "ServiceStep"))]
#[serde(rename_all = "camelCase")]
#[expect(clippy::large_enum_variant, reason = "nearly every step is a call")]
pub enum Step {
    Call(Call),
    /// Repeats the read with this label, and compares the answers.
    Again(String),
    /// Does nothing for this many milliseconds, for a write that takes time to show.
    Wait(u16),
    /// What earlier calls must show of the accounts within a tenant.
    Claim(Box<Claim>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema), schemars(rename = "ServiceCall"))]
pub struct Call {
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
    /// The key that stands in for the caller's credential.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Minted>,
    /// What it is for in the sweep. A saved case has no need of that.
    #[serde(skip)]
    pub sweep_role: Option<SweepRole>,
}

/// What a step of the sweep is to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SweepRole {
    /// The place of the operation that is being checked.
    pub operation: usize,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// It makes or finds a value.
    Setup,
    /// The owner's call, which shows that the attack could have worked.
    Control,
    /// The operation is checked only if this was answered.
    Attack,
    /// An attack on a guess, which the service need not understand.
    Guess,
    /// The victim's read, which would show what an attack changed.
    Look,
    /// The attacker's read, which is needed only if one of its writes has succeeded.
    FollowUp,
    /// The victim's read around its own write, which is needed only if an attack was accepted.
    Proof,
}

impl Call {
    /// The labels of the steps whose values it takes.
    pub fn sources(&self) -> impl Iterator<Item = &String> {
        self.args.sources().map(|source| &source.step).chain(self.key.iter().map(|key| &key.step))
    }
}

impl Step {
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            Self::Again(_) | Self::Wait(_) | Self::Claim(_) => None,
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
        self.call().map_or(self.clone(), |call| Self::Call(Call { forged: None, ..call.clone() }))
    }

    pub fn without_sweep_role(&self) -> Self {
        self.call()
            .map_or(self.clone(), |call| Self::Call(Call { sweep_role: None, ..call.clone() }))
    }

    /// The labels of the steps that it names.
    pub fn named(&self) -> Vec<&String> {
        match self {
            Self::Call(call) => call.sources().collect(),
            Self::Claim(claim) => claim.named(),
            Self::Again(label) => vec![label],
            Self::Wait(_) => Vec::new(),
        }
    }

    pub fn describe(&self) -> Entry {
        match self {
            Self::Call(call) => Entry::new(
                lane(call.caller.as_deref()),
                format!("{} {}", excerpt(&call.operation), show(&call.args)),
            ),
            Self::Again(label) => Entry::new("", format!("the read {} again", show(label))),
            Self::Claim(claim) => Entry::new("", format!("the call {}", show(claim.subject()))),
            Self::Wait(milliseconds) => Entry::new("", format!("wait {milliseconds} ms")),
        }
    }
}

pub fn lane(tenant: Option<&str>) -> String {
    tenant.map_or("no tenant".into(), |tenant| format!("tenant {}", show(tenant)))
}

/// The place of the call with this label.
pub fn place_of(steps: &[Step], label: &str) -> Option<usize> {
    let has_it = |call: &Call| call.label.as_deref() == Some(label);
    steps.iter().position(|step| step.call().is_some_and(has_it))
}

/// The call that a step makes, or makes again.
pub fn call_at(steps: &[Step], place: usize) -> Option<&Call> {
    match steps.get(place)? {
        Step::Call(call) => Some(call),
        Step::Again(label) => steps[place_of(&steps[..place], label)?].call(),
        Step::Wait(_) | Step::Claim(_) => None,
    }
}

pub fn validate(steps: &[Step]) -> Result<(), (usize, String)> {
    let mut labels = HashSet::new();
    for (place, step) in steps.iter().enumerate() {
        if let Some(label) = step.named().into_iter().find(|label| !labels.contains(label)) {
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
