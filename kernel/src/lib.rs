//! A reference implementation of Loom's decision records 0024 and 0111: tenants, verified
//! approvals, nested budgets, attenuated delegation and durable principals.
//!
//! The crate does no I/O. Storage, the clock, keys and effects are handed to
//! [`runtime::Builder`]; `examples/embed.rs` wires all of them.

#![warn(clippy::indexing_slicing)]

pub mod authority;
mod codec;
mod event;
mod principal;
pub mod runtime;
pub mod store;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use event::{Event, Snapshot};
pub use principal::{Identity, Principal};

/// The largest integer that every JSON reader holds exactly.
const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// Every critical section in this crate leaves its data whole, so poisoning carries no meaning.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
