//! Tenant scoping for a store that knows nothing of tenants (ADR 0024, K12.5 and A7).

use std::time::Duration;

use super::{EventStore, Key, StoreError, SubscriptionId};
use crate::{Event, Snapshot};

/// The one partition of the inner store that holds everybody's keys.
const FLAT: &str = "";

/// Keeps every execution under the key `<tenant>:<execution>`.
///
/// The first colon ends the tenant, so a tenant that is empty or holds one is refused, on reads
/// as on writes.
#[derive(Debug, Default)]
pub struct KeyPrefix<S>(pub S);

impl<S> KeyPrefix<S> {
    fn scoped<T>(
        &self,
        key: Key<'_>,
        call: impl FnOnce(&S, Key<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if key.tenant.is_empty() || key.tenant.contains(':') {
            return Err(StoreError::Refused("a tenant may not be empty or hold ':'".into()));
        }
        call(&self.0, Key { tenant: FLAT, execution: &[key.tenant, key.execution].join(":") })
    }
}

impl<S: EventStore> EventStore for KeyPrefix<S> {
    fn append(&self, key: Key<'_>, events: &[Event]) -> Result<(), StoreError> {
        self.scoped(key, |inner, key| inner.append(key, events))
    }

    fn read(&self, key: Key<'_>, from: u64) -> Result<Vec<Event>, StoreError> {
        self.scoped(key, |inner, key| inner.read(key, from))
    }

    fn list(&self, tenant: &str, from: &str, limit: usize) -> Result<Vec<String>, StoreError> {
        let keys = self.scoped(Key { tenant, execution: from }, |inner, key| {
            inner.list(key.tenant, key.execution, limit)
        })?;
        let own = keys.iter().map_while(|key| key.strip_prefix(tenant)?.strip_prefix(':'));
        Ok(own.map(str::to_owned).collect())
    }

    fn delete(&self, key: Key<'_>) -> Result<(), StoreError> {
        self.scoped(key, S::delete)
    }

    fn truncate(&self, key: Key<'_>, through: u64) -> Result<(), StoreError> {
        self.scoped(key, |inner, key| inner.truncate(key, through))
    }

    fn save_snapshot(&self, key: Key<'_>, snapshot: &Snapshot) -> Result<(), StoreError> {
        self.scoped(key, |inner, key| inner.save_snapshot(key, snapshot))
    }

    fn load_snapshot(&self, key: Key<'_>) -> Result<Option<Snapshot>, StoreError> {
        self.scoped(key, S::load_snapshot)
    }

    fn subscribe(&self, key: Key<'_>) -> Result<SubscriptionId, StoreError> {
        self.scoped(key, S::subscribe)
    }

    fn poll(&self, subscription: SubscriptionId, wait: Duration) -> Result<Vec<Event>, StoreError> {
        self.0.poll(subscription, wait)
    }

    fn unsubscribe(&self, subscription: SubscriptionId) -> Result<(), StoreError> {
        self.0.unsubscribe(subscription)
    }
}
