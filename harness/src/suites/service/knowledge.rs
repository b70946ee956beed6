//! What the survey found out about the operations. It steers the generator, and never judges.

use std::collections::BTreeSet;

#[derive(Clone, Default)]
pub(crate) struct Knowledge {
    /// By the place of the operation.
    pub operations: Vec<Known>,
    /// The keys under which a reply showed the caller's own name.
    pub scope_keys: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Known {
    pub has_succeeded: bool,
    /// The kinds of ref that it is declared or was seen to yield.
    pub gives: BTreeSet<String>,
    /// The kinds of name that it brings into use, where others need them to exist.
    pub coins: BTreeSet<String>,
    /// The keys that its successful calls had.
    pub trusted_keys: BTreeSet<String>,
    /// Whether its result is too large for it to be made in passing.
    pub is_heavy: bool,
    /// The last error that it gave.
    pub refusal: Option<String>,
}

/// What a step showed of its operation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    pub has_succeeded: bool,
    pub refusal: Option<String>,
    pub is_heavy: bool,
    pub gave: BTreeSet<String>,
    pub scope_keys: BTreeSet<String>,
}
