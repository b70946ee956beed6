//! Tenant-scoped storage of events and snapshots (ADR 0024, K12.5).

mod key_prefix;
mod memory;
mod subscribers;

use std::time::Duration;

pub use key_prefix::KeyPrefix;
pub use memory::MemoryStore;
use serde_json::{Map, Value};
pub use subscribers::Subscribers;

use crate::{Event, Snapshot};

/// One execution of one tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    /// The partition.
    pub tenant: &'a str,
    /// The log within it.
    pub execution: &'a str,
}

/// Names a subscription within one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubscriptionId(pub u64);

/// Why a store did nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The sequence is taken.
    #[error("the sequence is taken")]
    Conflict,
    /// The store cannot hold this name or value.
    #[error("{0}")]
    Refused(String),
    /// The service behind the store cannot be reached or used.
    #[error("{0}")]
    Unavailable(String),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

/// Append-only logs, kept apart by tenant.
pub trait EventStore: Send + Sync {
    /// Appends events with ascending sequences, all or none. Every sequence up to a log's last
    /// is taken, as is that of an earlier event in the batch, and gives
    /// [`StoreError::Conflict`].
    fn append(&self, key: Key<'_>, events: &[Event]) -> Result<(), StoreError>;

    /// The events from a sequence on, ascending.
    fn read(&self, key: Key<'_>, from: u64) -> Result<Vec<Event>, StoreError>;

    /// At most `limit` of the tenant's executions that are not below `from`, in byte order.
    fn list(&self, tenant: &str, from: &str, limit: usize) -> Result<Vec<String>, StoreError>;

    /// Removes an execution's events and snapshots.
    fn delete(&self, key: Key<'_>) -> Result<(), StoreError>;

    /// Removes sequences 1 to `through`, but never the last, which keeps them taken.
    fn truncate(&self, key: Key<'_>, through: u64) -> Result<(), StoreError>;

    /// Saves a snapshot.
    fn save_snapshot(&self, key: Key<'_>, snapshot: &Snapshot) -> Result<(), StoreError>;

    /// The snapshot with the highest sequence.
    fn load_snapshot(&self, key: Key<'_>) -> Result<Option<Snapshot>, StoreError>;

    /// Follows an execution's appends from now on.
    fn subscribe(&self, key: Key<'_>) -> Result<SubscriptionId, StoreError>;

    /// The events that arrived since the last poll. With none, it may wait up to `wait`.
    fn poll(&self, subscription: SubscriptionId, wait: Duration) -> Result<Vec<Event>, StoreError>;

    /// Ends a subscription.
    fn unsubscribe(&self, subscription: SubscriptionId) -> Result<(), StoreError>;

    /// Copies sequences 0 to `through` to another execution of the same tenant (ADR 0024, A4).
    /// Each key of `metadata` replaces that key whole, on every copy.
    fn copy_prefix(
        &self,
        from: Key<'_>,
        to: &str,
        through: u64,
        metadata: &Map<String, Value>,
    ) -> Result<(), StoreError> {
        self.append(
            Key { execution: to, ..from },
            &copies(self.read(from, 0)?, to, through, metadata),
        )
    }
}

/// The events that [`EventStore::copy_prefix`] makes of a log.
pub fn copies(
    mut events: Vec<Event>,
    to: &str,
    through: u64,
    metadata: &Map<String, Value>,
) -> Vec<Event> {
    events.retain(|event| event.sequence <= through);
    for event in &mut events {
        event.id = format!("{to}-{}", event.sequence);
        to.clone_into(&mut event.execution_id);
        event.metadata.extend(metadata.clone());
    }
    events
}
