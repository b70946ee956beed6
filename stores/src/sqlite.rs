//! Events and snapshots in a SQLite file, scoped by a tenant column.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, Params, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tenter_kernel::store::{EventStore, Key, StoreError, Subscribers, SubscriptionId};
use tenter_kernel::{Event, Snapshot};

/// Kept in `PRAGMA user_version`.
const FORMAT_VERSION: i64 = 1;

/// As long as a connection waits for any other lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Names are blobs, so that they compare byte for byte, past a NUL too.
const SCHEMA: &str = "
    CREATE TABLE events (tenant BLOB, execution BLOB, sequence INTEGER, body TEXT NOT NULL,
        PRIMARY KEY (tenant, execution, sequence)) WITHOUT ROWID;
    CREATE TABLE snapshots (tenant BLOB, execution BLOB, sequence INTEGER, body TEXT NOT NULL,
        PRIMARY KEY (tenant, execution, sequence)) WITHOUT ROWID;";

/// A store that several processes can share. It delivers only this process's appends.
///
/// An acknowledged write survives a kill. A power cut may lose the latest ones.
#[derive(Debug)]
pub struct SqliteStore {
    connection: Mutex<Connection>,
    subscribers: Subscribers,
}

impl SqliteStore {
    /// Opens the file, or creates it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let unusable =
            |cause: String| StoreError::Unavailable(format!("{}: {cause}", path.display()));
        let (connection, version) = connect(path).map_err(|error| unusable(error.to_string()))?;
        if version > FORMAT_VERSION {
            return Err(unusable(format!(
                "format version {version} is newer than this program's {FORMAT_VERSION}"
            )));
        }
        Ok(Self { connection: Mutex::new(connection), subscribers: Subscribers::default() })
    }

    /// Removes every tenant's data.
    pub fn clear(&self) -> Result<(), StoreError> {
        self.write(|transaction| {
            transaction.execute_batch("DELETE FROM events; DELETE FROM snapshots")
        })
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        // A panic rolls its transaction back, which leaves the connection usable.
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write<T>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        transact(&mut self.connection(), work).map_err(store_error)
    }

    fn select<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        decode: fn(&[u8]) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let connection = self.connection();
        let mut statement = connection.prepare_cached(sql).map_err(store_error)?;
        let rows = statement.query_map(parameters, |row| Ok(decode(row.get_ref(0)?.as_bytes()?)));
        rows.map_err(store_error)?.map(|row| row.map_err(store_error)?).collect()
    }
}

impl EventStore for SqliteStore {
    fn append(&self, key: Key<'_>, events: &[Event]) -> Result<(), StoreError> {
        let Some(first) = events.first() else { return Ok(()) };
        if !events.is_sorted_by(|earlier, later| earlier.sequence < later.sequence) {
            return Err(StoreError::Conflict);
        }
        let (tenant, execution) = blobs(key);
        // Held until the subscribers have the events, so that they get them in order.
        let mut connection = self.connection();
        let landed = transact(&mut connection, |transaction| {
            let later = "SELECT 1 FROM events WHERE tenant = ? AND execution = ? AND sequence >= ?";
            if transaction.prepare_cached(later)?.exists(params![
                tenant,
                execution,
                first.sequence
            ])? {
                return Ok(false);
            }
            let mut insert =
                transaction.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?)")?;
            for event in events {
                insert.execute(params![tenant, execution, event.sequence, to_json(event)?])?;
            }
            Ok(true)
        });
        if !landed.map_err(store_error)? {
            return Err(StoreError::Conflict);
        }
        self.subscribers.publish(key, events);
        Ok(())
    }

    fn read(&self, key: Key<'_>, from: u64) -> Result<Vec<Event>, StoreError> {
        let (tenant, execution) = blobs(key);
        let sql = "SELECT body FROM events WHERE tenant = ? AND execution = ? AND sequence >= ? ORDER BY sequence";
        self.select(sql, params![tenant, execution, from], from_json)
    }

    fn list(&self, tenant: &str, from: &str, limit: usize) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT DISTINCT execution FROM events WHERE tenant = ? AND execution >= ? ORDER BY execution LIMIT ?";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.select(sql, params![tenant.as_bytes(), from.as_bytes(), limit], |bytes| {
            String::from_utf8(bytes.to_vec()).map_err(damaged)
        })
    }

    fn delete(&self, key: Key<'_>) -> Result<(), StoreError> {
        self.write(|transaction| {
            transaction
                .prepare_cached("DELETE FROM events WHERE tenant = ? AND execution = ?")?
                .execute(blobs(key))?;
            transaction
                .prepare_cached("DELETE FROM snapshots WHERE tenant = ? AND execution = ?")?
                .execute(blobs(key))?;
            Ok(())
        })
    }

    fn truncate(&self, key: Key<'_>, through: u64) -> Result<(), StoreError> {
        let (tenant, execution) = blobs(key);
        let sql =
            "DELETE FROM events WHERE tenant = ?1 AND execution = ?2 AND sequence BETWEEN 1 AND ?3
            AND sequence < (SELECT max(sequence) FROM events WHERE tenant = ?1 AND execution = ?2)";
        self.write(|transaction| {
            transaction.prepare_cached(sql)?.execute(params![tenant, execution, through]).map(drop)
        })
    }

    fn save_snapshot(&self, key: Key<'_>, snapshot: &Snapshot) -> Result<(), StoreError> {
        let (tenant, execution) = blobs(key);
        self.write(|transaction| {
            let mut insert = transaction
                .prepare_cached("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)")?;
            insert
                .execute(params![tenant, execution, snapshot.sequence, to_json(snapshot)?])
                .map(drop)
        })
    }

    fn load_snapshot(&self, key: Key<'_>) -> Result<Option<Snapshot>, StoreError> {
        let sql = "SELECT body FROM snapshots WHERE tenant = ? AND execution = ? ORDER BY sequence DESC LIMIT 1";
        Ok(self.select(sql, blobs(key), from_json)?.pop())
    }

    fn subscribe(&self, key: Key<'_>) -> Result<SubscriptionId, StoreError> {
        Ok(self.subscribers.add(key))
    }

    fn poll(
        &self,
        subscription: SubscriptionId,
        _wait: Duration,
    ) -> Result<Vec<Event>, StoreError> {
        Ok(self.subscribers.take(subscription))
    }

    fn unsubscribe(&self, subscription: SubscriptionId) -> Result<(), StoreError> {
        self.subscribers.remove(subscription);
        Ok(())
    }
}

/// A file of a newer format is left exactly as it is.
fn connect(path: &Path) -> rusqlite::Result<(Connection, i64)> {
    let mut connection = Connection::open(path)?;
    let version = version_of(&connection)?;
    if version > FORMAT_VERSION {
        return Ok((connection, version));
    }
    switch_to_wal(&connection)?;
    let version = transact(&mut connection, |transaction| {
        // Another process may have set the file up in the meantime.
        let version = version_of(transaction)?;
        if version == 0 {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        }
        Ok(version)
    })?;
    Ok((connection, version))
}

fn version_of(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// When two connections switch at once, SQLite fails one of them without its usual wait.
fn switch_to_wal(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
}

/// Takes the write lock first, so that what a transaction reads still holds when it writes.
fn transact<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let result = work(&transaction)?;
    transaction.commit().map(|()| result)
}

fn blobs(key: Key<'_>) -> (&[u8], &[u8]) {
    (key.tenant.as_bytes(), key.execution.as_bytes())
}

fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(bytes).map_err(damaged)
}

fn damaged(error: impl std::error::Error) -> StoreError {
    StoreError::Failed(format!("a stored row is damaged: {error}"))
}

fn store_error(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(
            ErrorCode::DiskFull
            | ErrorCode::SystemIoFailure
            | ErrorCode::DatabaseBusy
            | ErrorCode::ReadOnly,
        ) => StoreError::Unavailable(error.to_string()),
        _ => StoreError::Failed(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn simultaneous_first_opens_all_succeed() {
        for _ in 0..150 {
            let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(4));
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| {
                        start.wait();
                        SqliteStore::open(&folder.path().join("store.sqlite")).unwrap();
                    });
                }
            });
        }
    }

    #[test]
    fn a_newer_file_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
        let before = std::fs::read(&path).unwrap();
        assert!(SqliteStore::open(&path).unwrap_err().to_string().contains("version 2 is newer"));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }

    /// Before 3.51.3, two processes that write and checkpoint at once can damage a WAL database.
    #[test]
    fn the_bundled_sqlite_has_the_fix_for_the_wal_reset_bug() {
        assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
    }
}
