//! What `tenter certify` cannot see of [`PostgresStore`]: set-up, roles, waiting and limits.
//!
//! These need a superuser's URL for a server that may be thrown away:
//! `stores/with-postgres cargo test -p tenter-stores --features postgres -- --ignored`

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "helpers of tests")]

mod logs;
mod set_up;

use std::fmt::Debug;

use postgres::{Client, NoTls};
use serde_json::json;
use tenter_kernel::Event;
use tenter_kernel::store::{Key, StoreError};
use tenter_stores::{PostgresStore, Scoping};

const KEY: Key<'_> = Key { tenant: "a", execution: "run" };
const NEIGHBOUR: Key<'_> = Key { tenant: "b", ..KEY };

fn url() -> String {
    std::env::var("TENTER_POSTGRES_URL").expect("TENTER_POSTGRES_URL must be set")
}

fn superuser() -> Client {
    Client::connect(&url(), NoTls).unwrap()
}

/// Runs a test once for each scoping, with a way to open the same new schema again and again.
fn for_each_scoping(schema: &str, test: impl Fn(&(dyn Fn() -> PostgresStore + Sync))) {
    for scoping in [Scoping::Column, Scoping::RowLevelSecurity] {
        test(&|| PostgresStore::open(&url(), schema, scoping).unwrap());
        PostgresStore::destroy(&url(), schema).unwrap();
    }
}

fn event(sequence: u64, text: &str) -> Event {
    Event { sequence, payload: json!(text), ..Event::default() }
}

#[track_caller]
fn assert_unavailable(result: Result<impl Debug, StoreError>, cause: &str) {
    assert!(
        matches!(&result, Err(StoreError::Unavailable(message)) if message.contains(cause)),
        "{result:?} does not mention {cause:?}"
    );
}
