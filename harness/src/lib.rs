//! Property-based checks that an event store, an authorizer or a workflow runtime keeps tenants
//! apart and authority bounded, by Loom's decision records 0024 and 0111.
//!
//! Implement [`store::Store`], [`authorizer::Authorizer`] or [`runtime::Runtime`], and call
//! [`Certify::assert`] in a test. A subject in another language is a [`Certify::command`].
//!
//! ```
//! use tenter::{Certify, Verdict, runtime::Reference};
//!
//! let report = Certify::runtime(Reference::default).seed(1).cases(50).run()?;
//! assert_eq!(report.verdict(), Verdict::Pass, "{report}");
//! # Ok::<(), tenter::InputError>(())
//! ```

// Parts of the engine serve only the command line, the generators or the fuzz checks. The build
// with all of them is the one that can tell what is unused.
#![cfg_attr(not(all(feature = "cli", feature = "fuzz")), allow(dead_code, unused_imports))]

pub mod authorizer;
mod capability;
mod case;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod draw;
mod engine;
#[cfg(feature = "cli")]
mod faults;
#[cfg(feature = "fuzz")]
#[doc(hidden)]
pub mod fuzz;
#[cfg(any(feature = "arbitrary", feature = "proptest", feature = "quickcheck"))]
pub mod generate;
mod json;
mod names;
#[cfg(test)]
mod published;
mod report;
mod requirement;
pub mod runtime;
#[cfg(test)]
mod self_check;
pub mod store;
mod subject;
mod text;
mod values;
mod vectors;

pub use capability::Capability;
pub use case::InputError;
pub use engine::Certify;
pub use report::{Report, Status, Verdict};
pub use requirement::Suite;
/// The JSON library whose values the subject traits carry.
pub use serde_json;
#[cfg(feature = "tokio")]
pub use subject::OnTokio;
pub use subject::{Error, Open};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A subject's panic is caught and reported, so a lock that it poisoned is no further news.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
