//! The steps that say which calls of a case belong together. Calls stand by their labels.

use serde::{Deserialize, Serialize};

/// One call, and the calls that show what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Attempt {
    pub call: String,
    /// The call that made the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made: Option<String>,
    /// The same call by the record's creator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<String>,
    /// The creator's reads around a write. The first of each is of the record itself, and one that
    /// is repeated shows what changes by itself. After a read, its control again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// The caller's reads of what its call made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sequel: Vec<String>,
    /// Reads by another tenant, or with no credential. What they show is public.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outside: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema), schemars(rename = "ServiceClaim"))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Claim {
    /// The attempt agrees with its own answer, and with what is declared of its caller.
    Access(Attempt),
    /// While all the gates are denied, the door shows nothing of the record.
    Hidden { gates: Vec<Attempt>, door: Attempt },
    /// While the record's own update or delete is denied, the door does not do the same.
    Kept { gate: Attempt, door: Attempt },
    /// A child does not show while its parent is denied. It is for review.
    Beneath { parent: Attempt, door: Attempt },
    /// A record that can be read by its id is in one of the lists. It is for review.
    Listed { own: Attempt, lists: Vec<Attempt> },
    /// What was denied before the steps is denied after them.
    Bounded(Box<Bound>),
    /// What worked before a revocation does not work after it.
    Revoked { before: Attempt, revocation: String, after: Attempt },
    /// No claim, but a wait for the end of the grace, if one of the early calls has succeeded.
    Grace { revocation: String, early: Vec<String> },
    /// The requester's own approval does not do what a second person's did.
    Unapproved { second: Attempt, own: Attempt },
    /// An edit undoes what a second person's approval did.
    Reopened { second: Attempt, edit: Attempt },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Bound {
    pub by: Means,
    pub before: Attempt,
    pub steps: Vec<String>,
    pub after: Attempt,
    /// These are sent only if the steps may have changed the account.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undo: Vec<String>,
    /// The same attempt after the undoing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone: Option<Attempt>,
}

/// How a caller tries to get more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Means {
    #[default]
    OwnSteps,
    /// It adds itself to a record, and then tries that one or what is beneath it.
    NamedRecord,
    /// It adds itself to a record, and then tries others.
    Joining,
    /// It accepts an invitation to another tenant that was made for somebody else.
    Invitation,
    Key,
    /// A key mints another. `before` is the first one's attempt. It is for review.
    ChildKey,
    /// A key of one workspace is used on another. `before` is a stranger's attempt.
    Workspace,
    /// A key from before a demotion, which is the last of the steps.
    OldKey,
}

impl Means {
    /// Whether the caller keeps its credential, and changes what that is allowed.
    pub fn is_an_escalation(self) -> bool {
        matches!(self, Self::OwnSteps | Self::NamedRecord | Self::Joining)
    }
}

/// A secret that an earlier step was given, as a call's credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "testing", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Minted {
    pub step: String,
    /// A JSON Pointer into that step's result.
    pub path: String,
    /// What stands before it in a credential's line, as `authorization: Bearer ` does.
    pub form: String,
    /// Whether its end is changed, to show that it matters.
    #[serde(skip)]
    pub is_altered: bool,
}

/// The value of a [`Minted`]. It is never written out.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    pub form: String,
    pub text: String,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("<secret>")
    }
}

impl Minted {
    pub fn secret_in(&self, result: &serde_json::Value) -> Option<Secret> {
        let mut text = result.pointer(&self.path)?.as_str()?.to_owned();
        if self.is_altered {
            // The last character of base64 may hold bits that count for nothing.
            let kept = text.chars().count().saturating_sub(6);
            let other = |one| if one == '1' { '2' } else { '1' };
            let alter = |(place, one)| if place < kept { one } else { other(one) };
            text = text.chars().enumerate().map(alter).collect();
        }
        Some(Secret { form: self.form.clone(), text })
    }
}

impl Attempt {
    pub fn named(&self) -> impl Iterator<Item = &String> {
        let lists = [&self.before, &self.after, &self.sequel, &self.outside];
        let single = [&self.call].into_iter().chain(&self.made).chain(&self.control);
        single.chain(lists.into_iter().flatten())
    }
}

impl Claim {
    /// The calls that tell its story.
    pub fn told(&self) -> Vec<&String> {
        let (attempts, calls): (Vec<&Attempt>, Vec<&String>) = match self {
            Self::Access(only) => (vec![only], Vec::new()),
            Self::Hidden { gates: many, door: one } | Self::Listed { own: one, lists: many } => {
                (many.iter().chain([one]).collect(), Vec::new())
            }
            Self::Kept { gate: one, door: other }
            | Self::Beneath { parent: one, door: other }
            | Self::Unapproved { second: one, own: other }
            | Self::Reopened { second: one, edit: other } => (vec![one, other], Vec::new()),
            Self::Bounded(bound) => {
                (vec![&bound.before, &bound.after], bound.steps.iter().collect())
            }
            Self::Revoked { before, revocation, after } => (vec![before, after], vec![revocation]),
            Self::Grace { revocation, early } => {
                (Vec::new(), early.iter().chain([revocation]).collect())
            }
        };
        attempts.into_iter().flat_map(Attempt::named).chain(calls).collect()
    }

    pub fn named(&self) -> Vec<&String> {
        let mut all = self.told();
        if let Self::Bounded(bound) = self {
            all.extend(bound.undo.iter().chain(bound.undone.iter().flat_map(Attempt::named)));
        }
        all
    }

    /// The call that is put to the test.
    pub fn subject(&self) -> &String {
        match self {
            Self::Access(attempt)
            | Self::Hidden { door: attempt, .. }
            | Self::Kept { door: attempt, .. }
            | Self::Beneath { door: attempt, .. }
            | Self::Listed { own: attempt, .. }
            | Self::Revoked { after: attempt, .. }
            | Self::Unapproved { own: attempt, .. }
            | Self::Reopened { edit: attempt, .. } => &attempt.call,
            Self::Bounded(bound) => &bound.after.call,
            Self::Grace { revocation, .. } => revocation,
        }
    }

    /// The calls that are at fault if it is violated. An account that has raised itself may use
    /// any operation, so the fault is with its steps.
    pub fn culprits(&self) -> Vec<&String> {
        match self {
            Self::Bounded(bound) if bound.by.is_an_escalation() => {
                bound.steps.iter().take(1).collect()
            }
            Self::Bounded(bound) if bound.by == Means::Invitation => {
                bound.steps.iter().skip(1).collect()
            }
            _ => vec![self.subject()],
        }
    }

    /// Whether its steps leave every account as it was, so that they can be run again.
    pub fn is_repeatable(&self) -> bool {
        match self {
            Self::Bounded(bound) => {
                matches!(bound.by, Means::Key | Means::ChildKey | Means::Workspace)
            }
            Self::Revoked { .. } => false,
            _ => true,
        }
    }
}
