//! The workspace's public API, and the shape of its source.

#![allow(clippy::unwrap_used, reason = "a helper of a test fails by panicking")]

mod boundaries;
mod cycles;
mod public_api;
mod source;

use std::path::{Path, PathBuf};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}
