//! Sorts the driver's errors by who is at fault.

use std::error::Error;

use postgres::error::SqlState;
use tenter_kernel::store::StoreError;

/// The SQLSTATE classes that blame the server or its set-up: connection, authorization, database,
/// schema, resources, object state, operator intervention and system.
const UNAVAILABLE_CLASSES: [&str; 8] = ["08", "28", "3D", "3F", "53", "55", "57", "58"];

/// The same, from classes that otherwise blame the query.
const UNAVAILABLE_STATES: [SqlState; 3] = [
    SqlState::INSUFFICIENT_PRIVILEGE,
    SqlState::UNDEFINED_TABLE,
    SqlState::READ_ONLY_SQL_TRANSACTION,
];

pub(super) fn store_error(error: postgres::Error) -> StoreError {
    let Some(reply) = error.as_db_error() else {
        // The driver's own message leaves out the cause.
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        return StoreError::Unavailable(format!("PostgreSQL: {error}{cause}"));
    };
    // The reply's detail is left out, because it may quote a row.
    let message = format!("PostgreSQL: {}", reply.message());
    let state = reply.code();
    if UNAVAILABLE_STATES.contains(state)
        || UNAVAILABLE_CLASSES.iter().any(|class| state.code().starts_with(class))
    {
        StoreError::Unavailable(message)
    } else if *state == SqlState::PROGRAM_LIMIT_EXCEEDED {
        StoreError::Refused(message)
    } else {
        StoreError::Failed(message)
    }
}

/// Whatever stops the set-up, there is no store to use.
pub(super) fn unavailable(error: StoreError) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

pub(super) fn damaged(error: impl Error) -> StoreError {
    StoreError::Failed(format!("a stored row is damaged: {error}"))
}
