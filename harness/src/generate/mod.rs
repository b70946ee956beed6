//! Tenter's generators, for your own tests and fuzz targets.
//!
//! Ask your framework for a [`Generated<T>`], where `T` is any other type here. It implements the
//! `Arbitrary` trait of `proptest`, `quickcheck` and `arbitrary`, each behind the feature of that
//! name. The examples `proptest`, `quickcheck`, `arbitrary` and `own_parser` show each in use.

mod cases;
mod frameworks;
mod values;

use std::fmt;
use std::ops::Deref;

pub use cases::{Case, ForkCase, LogCase, MigrationCase, ShredCase};
pub use values::{
    AnyPrincipal, EventLog, ForgedRef, ForgedToken, GenuineRef, GenuineToken, RelatedNames,
};

/// Something that can be made from any bytes. Fewer and lower bytes make a simpler one.
pub trait FromBytes: fmt::Debug + Clone + 'static {
    /// How many bytes it can use.
    const BYTES: usize = 96;
    /// Makes one.
    fn from_bytes(bytes: &[u8]) -> Self;
}

/// A value with the bytes that it was made from, which are what a framework shrinks.
#[derive(Clone)]
pub struct Generated<T> {
    value: T,
    #[allow(dead_code, reason = "only quickcheck leaves the bytes to the value")]
    bytes: Vec<u8>,
}

impl<T: FromBytes> Generated<T> {
    fn new(bytes: Vec<u8>) -> Self {
        Self { value: T::from_bytes(&bytes), bytes }
    }
}

impl<T> Deref for Generated<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Generated<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(formatter)
    }
}

/// What a subject or a parser got wrong. `Debug` shows the same text as `Display`, so that it
/// reads well after `unwrap`.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Violation(String);

impl fmt::Debug for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
