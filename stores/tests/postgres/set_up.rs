//! Schemas, roles and a server that goes away.

use tenter_kernel::store::EventStore;
use tenter_stores::PostgresStore;
use tenter_stores::Scoping::{Column, RowLevelSecurity};

use crate::{KEY, NEIGHBOUR, assert_unavailable, event, superuser, url};

const PASSWORD: &str = "hunter2";

/// Creates a user who may create schemas, and returns a URL for that user.
fn new_user(name: &str, attributes: &str) -> String {
    let mut client = superuser();
    let database: String = client.query_one("SELECT current_database()", &[]).unwrap().get(0);
    // Two grants on one database at once fail, hence the lock.
    let sql = format!(
        "SELECT pg_advisory_xact_lock(1);
        CREATE USER {name} {attributes} PASSWORD '{PASSWORD}';
        GRANT CREATE ON DATABASE \"{database}\" TO {name}"
    );
    client.batch_execute(&sql).unwrap();
    format!("{}?user={name}&password={PASSWORD}", url())
}

fn count(rows: &str) -> i64 {
    superuser().query_one(&format!("SELECT count(*) FROM {rows}"), &[]).unwrap().get(0)
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn the_policy_binds_every_kind_of_user_and_destroy_leaves_no_role() {
    for (name, attributes, roles) in
        [("owner", "", 0), ("admin", "SUPERUSER", 1), ("exempt", "BYPASSRLS CREATEROLE", 1)]
    {
        let url = new_user(name, attributes);
        let borrowed = format!("pg_auth_members WHERE member = '{name}'::regrole");
        let store = PostgresStore::open(&url, name, RowLevelSecurity).unwrap();
        store.append(KEY, &[event(0, "own")]).unwrap();
        assert_eq!(store.read(KEY, 0).unwrap(), [event(0, "own")]);
        assert_eq!(store.read(NEIGHBOUR, 0).unwrap(), []);
        assert!(!format!("{store:?}").contains(PASSWORD));
        store.clear().unwrap();
        assert_eq!(count(&format!("{name}.events")), 0);
        assert_eq!(count(&borrowed), roles);
        PostgresStore::destroy(&url, name).unwrap();
        assert_eq!(count(&borrowed), 0);
        assert_eq!(count(&format!("pg_namespace WHERE nspname = '{name}'")), 0);
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn open_notices_a_policy_that_no_longer_binds() {
    let url = new_user("unforced", "");
    PostgresStore::open(&url, "unforced", RowLevelSecurity).unwrap();
    superuser().batch_execute("ALTER TABLE unforced.events NO FORCE ROW LEVEL SECURITY").unwrap();
    assert_unavailable(PostgresStore::open(&url, "unforced", RowLevelSecurity), "does not bind");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn open_notices_a_missing_privilege() {
    let guest = new_user("guest", "");
    PostgresStore::open(&url(), "private", Column).unwrap();
    assert_unavailable(PostgresStore::open(&guest, "private", Column), "USAGE");
    superuser().batch_execute("GRANT USAGE ON SCHEMA private TO guest").unwrap();
    assert_unavailable(PostgresStore::open(&guest, "private", Column), "SELECT");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_foreign_or_newer_schema_is_left_alone() {
    for (schema, comment, cause) in [
        ("theirs", "", "not created by Tenter"),
        ("newer", "tenter-stores format 2, scoped by column", "format 2"),
    ] {
        let sql = format!(
            "CREATE SCHEMA {schema}; COMMENT ON SCHEMA {schema} IS '{comment}';
            CREATE TABLE {schema}.events AS SELECT 1"
        );
        superuser().batch_execute(&sql).unwrap();
        assert_unavailable(PostgresStore::open(&url(), schema, Column), cause);
        assert_unavailable(PostgresStore::destroy(&url(), schema), cause);
        assert_eq!(count(&format!("{schema}.events")), 1);
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_schema_keeps_its_scoping_and_other_peoples_views() {
    PostgresStore::open(&url(), "kept", Column).unwrap().append(KEY, &[event(0, "")]).unwrap();
    assert_unavailable(PostgresStore::open(&url(), "kept", RowLevelSecurity), "scoped by column");
    superuser().batch_execute("CREATE VIEW public.onlooker AS TABLE kept.events").unwrap();
    assert_unavailable(PostgresStore::destroy(&url(), "kept"), "depend");
    assert_eq!(count("public.onlooker"), 1);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_schemas_name_is_quoted_and_never_cut_short() {
    let name = "Odd \"name\"; 'é', {scope}";
    let store = PostgresStore::open(&url(), name, RowLevelSecurity).unwrap();
    store.append(KEY, &[event(0, "")]).unwrap();
    PostgresStore::destroy(&url(), name).unwrap();
    assert_unavailable(store.read(KEY, 0), "does not exist");
    PostgresStore::destroy(&url(), name).unwrap();
    assert_unavailable(PostgresStore::open(&url(), &"x".repeat(64), Column), "63 bytes");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_lost_connection_fails_one_call() {
    let store = PostgresStore::open(&new_user("cut", ""), "cut", Column).unwrap();
    store.append(KEY, &[event(0, "")]).unwrap();
    let end = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'cut'";
    superuser().batch_execute(end).unwrap();
    assert_unavailable(store.read(KEY, 0), "PostgreSQL");
    assert_eq!(store.read(KEY, 0).unwrap(), [event(0, "")]);
}
