//! A subscription is a position in a log, and `LISTEN` tells a waiting poll when to read on.
//!
//! Notifications carry no data. They hold under 8,000 bytes, and any user of the database may
//! listen to any channel or notify it, past every privilege and policy.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use postgres::Row;
use tenter_kernel::Event;
use tenter_kernel::store::{Key, StoreError, SubscriptionId};

use super::body;
use super::connection::Connection;
use super::error::damaged;
use super::pool::Pool;
use super::queries::Query;

/// The driver adds a timeout to the clock unchecked, so a longer wait is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Subscriptions {
    next_id: AtomicU64,
    live: Mutex<HashMap<SubscriptionId, Arc<Subscription>>>,
}

struct Subscription {
    tenant: String,
    execution: String,
    channel: String,
    /// The last event that is not to be delivered, if there is one.
    position: Mutex<Option<Position>>,
}

#[derive(Clone, Copy)]
struct Position {
    /// Tells a log from a deleted one of the same name, whose sequences it repeats.
    incarnation: i64,
    sequence: i64,
}

impl Subscriptions {
    pub(super) fn add(
        &self,
        pool: &Pool,
        key: Key<'_>,
        channel: String,
    ) -> Result<SubscriptionId, StoreError> {
        let head = pool.with(|connection| connection.query(Query::Head, key, &[]))?;
        let subscription = Subscription {
            tenant: key.tenant.into(),
            execution: key.execution.into(),
            channel,
            position: Mutex::new(head.first().map(Position::of).transpose()?),
        };
        let id = SubscriptionId(self.next_id.fetch_add(1, Ordering::Relaxed));
        lock(&self.live).insert(id, Arc::new(subscription));
        Ok(id)
    }

    pub(super) fn poll(
        &self,
        pool: &Pool,
        id: SubscriptionId,
        wait: Duration,
    ) -> Result<Vec<Event>, StoreError> {
        let Some(subscription) = lock(&self.live).get(&id).cloned() else { return Ok(Vec::new()) };
        pool.with(|connection| {
            let events = subscription.take(connection)?;
            if !events.is_empty() || wait.is_zero() {
                return Ok(events);
            }
            subscription.await_events(connection, wait)?;
            // Last, so that no failure comes between moving the position and delivering.
            subscription.take(connection)
        })
    }

    pub(super) fn remove(&self, id: SubscriptionId) {
        lock(&self.live).remove(&id);
    }
}

impl Subscription {
    fn take(&self, connection: &mut Connection) -> Result<Vec<Event>, StoreError> {
        // Held across the query, so that two polls at once cannot deliver an event twice.
        let mut position = lock(&self.position);
        let rows = self.rows_after(connection, *position)?;
        let events = rows.iter().map(body).collect::<Result<_, _>>()?;
        if let Some(last) = rows.last() {
            *position = Some(Position::of(last)?);
        }
        Ok(events)
    }

    /// Listens before it looks, so that no append falls between the two.
    fn await_events(&self, connection: &mut Connection, wait: Duration) -> Result<(), StoreError> {
        let started = Instant::now();
        let position = *lock(&self.position);
        connection.execute(&format!("LISTEN {}", self.channel))?;
        while started.elapsed() < wait && self.rows_after(connection, position)?.is_empty() {
            let left = wait.saturating_sub(started.elapsed());
            connection.await_notification(left.min(LONGEST_SLEEP))?;
        }
        connection.stop_listening()
    }

    fn rows_after(
        &self,
        connection: &mut Connection,
        position: Option<Position>,
    ) -> Result<Vec<Row>, StoreError> {
        let key = Key { tenant: &self.tenant, execution: &self.execution };
        let (incarnation, sequence) = position.map(|at| (at.incarnation, at.sequence)).unzip();
        connection.query(Query::ReadAfter, key, &[&incarnation, &sequence])
    }
}

impl Position {
    fn of(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            incarnation: row.try_get("incarnation").map_err(damaged)?,
            sequence: row.try_get("sequence").map_err(damaged)?,
        })
    }
}

/// Each change under these locks is one assignment, so a panic leaves nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
