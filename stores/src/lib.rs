//! Back ends for [`tenter_kernel::store::EventStore`], each behind the feature of its name.

#[cfg(feature = "sqlite")]
mod sqlite;

#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
