//! The optional parts of all the protocols, under their public names.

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
    Settle,
    BatchConflicts,
    Hardened,
    Reset,
    Anonymous,
    HidesExistence,
    Credentials,
}
