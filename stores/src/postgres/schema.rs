//! Creates, recognises and drops the schema, its policies and its role.

use postgres::types::FromSqlOwned;
use postgres::{Client, GenericClient, Transaction};
use sha2::{Digest, Sha256};
use tenter_kernel::store::{Key, StoreError};

use super::Scoping;
use super::error::store_error;

/// Begins the schema's comment, which only its owner can set and every user can read.
const MARKER: &str = "tenter-stores";

const FORMAT_VERSION: u32 = 1;

/// PostgreSQL cuts a longer name short, which would give two stores one schema.
const MAX_NAME_BYTES: usize = 63;

const TABLES: [&str; 3] = ["executions", "events", "snapshots"];

/// Names are bytes, so that they hold NUL and sort in byte order. Bodies are bytes because `jsonb`
/// refuses `\u0000` and `text` depends on the database's encoding. An index entry holds 2,704
/// bytes, which is enough for two names of 1,024.
const CREATE_TABLES: &str = "
    CREATE TABLE executions (tenant bytea, execution bytea, last_sequence bigint NOT NULL,
        incarnation bigint GENERATED ALWAYS AS IDENTITY,
        PRIMARY KEY (tenant, execution));
    CREATE TABLE events (tenant bytea, execution bytea, sequence bigint, body bytea NOT NULL,
        PRIMARY KEY (tenant, execution, sequence),
        FOREIGN KEY (tenant, execution) REFERENCES executions ON DELETE CASCADE);
    CREATE TABLE snapshots (tenant bytea, execution bytea, sequence bigint NOT NULL,
        body bytea NOT NULL,
        PRIMARY KEY (tenant, execution),
        FOREIGN KEY (tenant, execution) REFERENCES executions ON DELETE CASCADE);";

/// After its transaction the setting reads as `''`, which must match no row. The empty tenant is
/// spelt `\x`.
const CURRENT_TENANT: &str = "nullif(current_setting('tenter.tenant', true), '')::bytea";

/// The name of a schema, known to be one that PostgreSQL keeps whole.
#[derive(Debug)]
pub(super) struct Schema(String);

impl Schema {
    pub(super) fn new(name: &str) -> Result<Self, StoreError> {
        // A search path reads "$user" as another schema's name, even in quotes.
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0') || name == "$user"
        {
            return Err(StoreError::Unavailable(format!(
                "a schema's name has 1 to {MAX_NAME_BYTES} bytes, no NUL, and is not \"$user\""
            )));
        }
        Ok(Self(name.into()))
    }

    pub(super) fn identifier(&self) -> String {
        format!("\"{}\"", self.0.replace('"', "\"\""))
    }

    /// The channel on which an execution's appends are announced.
    pub(super) fn channel(&self, key: Key<'_>) -> String {
        derived_name(&[&self.0, key.tenant, key.execution])
    }

    /// Returns the role that queries must run under, if the URL's user will not do.
    pub(super) fn create_or_attach(
        &self,
        client: &mut Client,
        scoping: Scoping,
    ) -> Result<Option<String>, StoreError> {
        let mut transaction = self.lock(client)?;
        match self.existing_scoping(&mut transaction)? {
            None => execute(&mut transaction, &self.definition(scoping))?,
            Some(existing) if existing == scoping => {}
            Some(existing) => {
                return Err(self.unusable(&format!("is scoped by {}", label(existing))));
            }
        }
        let bypasses = "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user";
        let needs_role = scoping == Scoping::RowLevelSecurity && value(&mut transaction, bypasses)?;
        let role = needs_role.then(|| self.provide_role(&mut transaction)).transpose()?;
        transaction.commit().map_err(store_error)?;
        Ok(role)
    }

    pub(super) fn destroy(&self, client: &mut Client) -> Result<(), StoreError> {
        let mut transaction = self.lock(client)?;
        if self.existing_scoping(&mut transaction)?.is_none() {
            return Ok(());
        }
        // Without CASCADE, which would take somebody else's tables and views along.
        let schema = self.identifier();
        let tables = TABLES.map(|table| format!("{schema}.{table}")).join(", ");
        execute(&mut transaction, &format!("DROP TABLE IF EXISTS {tables}; DROP SCHEMA {schema}"))?;
        if let (role, true) = self.role(&mut transaction)? {
            execute(&mut transaction, &format!("DROP ROLE {role}"))?;
        }
        transaction.commit().map_err(store_error)
    }

    /// Makes the processes that set up or drop this schema take turns.
    fn lock<'a>(&self, client: &'a mut Client) -> Result<Transaction<'a>, StoreError> {
        let mut transaction = client.transaction().map_err(store_error)?;
        let sql = "SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))";
        transaction.execute(sql, &[&MARKER, &self.0]).map_err(store_error)?;
        Ok(transaction)
    }

    /// `None` if there is no such schema, and an error if it is not ours to use.
    fn existing_scoping(
        &self,
        transaction: &mut Transaction<'_>,
    ) -> Result<Option<Scoping>, StoreError> {
        let sql = "SELECT coalesce(obj_description(oid, 'pg_namespace'), '') FROM pg_namespace
            WHERE nspname = $1";
        let Some(row) = transaction.query_opt(sql, &[&self.0]).map_err(store_error)? else {
            return Ok(None);
        };
        let comment: &str = row.try_get(0).map_err(store_error)?;
        let known = [Scoping::Column, Scoping::RowLevelSecurity];
        match known.into_iter().find(|&scoping| marker(scoping) == comment) {
            Some(scoping) => Ok(Some(scoping)),
            None if comment.starts_with(&format!("{MARKER} format ")) => Err(self.unusable(
                &format!("is marked {comment:?}, and this program knows format {FORMAT_VERSION}"),
            )),
            None => Err(self.unusable("exists and was not created by Tenter")),
        }
    }

    fn definition(&self, scoping: Scoping) -> String {
        let policies = match scoping {
            Scoping::Column => String::new(),
            Scoping::RowLevelSecurity => policies(),
        };
        format!(
            "CREATE SCHEMA {schema};
            COMMENT ON SCHEMA {schema} IS '{marker}';
            SET LOCAL search_path = {schema};
            {CREATE_TABLES} {policies}",
            schema = self.identifier(),
            marker = marker(scoping),
        )
    }

    /// No policy binds a superuser or a `BYPASSRLS` user, so these borrow a role without powers.
    fn provide_role(&self, transaction: &mut Transaction<'_>) -> Result<String, StoreError> {
        let (role, exists) = self.role(transaction)?;
        if !exists {
            execute(transaction, &format!("CREATE ROLE {role} NOLOGIN NOSUPERUSER NOBYPASSRLS"))?;
            execute(transaction, &format!("GRANT {role} TO CURRENT_USER"))?;
        }
        let schema = self.identifier();
        let tables = TABLES.map(|table| format!("{schema}.{table}")).join(", ");
        let grants = format!(
            "GRANT USAGE ON SCHEMA {schema} TO {role};
            GRANT SELECT, INSERT, UPDATE, DELETE ON {tables} TO {role}"
        );
        execute(transaction, &grants).map(|()| role)
    }

    /// The role's name, and whether it exists. Roles span databases, so the name covers that too.
    fn role(&self, transaction: &mut Transaction<'_>) -> Result<(String, bool), StoreError> {
        let database: String = value(transaction, "SELECT current_database()")?;
        let role = derived_name(&[&database, &self.0]);
        let exists = value(transaction, &format!("SELECT to_regrole('{role}') IS NOT NULL"))?;
        Ok((role, exists))
    }

    fn unusable(&self, why: &str) -> StoreError {
        StoreError::Unavailable(format!(
            "the schema {} {why}; it is left as it is",
            self.identifier()
        ))
    }
}

/// Asks the server whether a connection can use the tables, and is bound by policies exactly when
/// it should be.
pub(super) fn verify(client: &mut Client, scoping: Scoping) -> Result<(), StoreError> {
    let unusable = |cause| Err(StoreError::Unavailable(cause));
    // The server drops a schema from the search path in silence when the privilege is missing.
    if value(client, "SELECT current_schema() IS NULL")? {
        return unusable("permission denied: the user lacks USAGE on the schema".into());
    }
    for table in TABLES {
        let sql = format!(
            "SELECT bool_and(has_table_privilege('{table}', privilege))
            FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege"
        );
        if !value::<bool>(client, &sql)? {
            return unusable(format!(
                "permission denied: the user needs SELECT, INSERT, UPDATE and DELETE on {table}"
            ));
        }
        let bound: bool = value(client, &format!("SELECT row_security_active('{table}')"))?;
        if bound != (scoping == Scoping::RowLevelSecurity) {
            let verb = if bound { "binds" } else { "does not bind" };
            return unusable(format!("row-level security {verb} this user on {table}"));
        }
    }
    Ok(())
}

/// `FORCE` binds the tables' owner too. The policy `clearing` reveals no row, and so serves only a
/// `DELETE` that has no condition.
fn policies() -> String {
    let isolation = TABLES.map(|table| {
        format!(
            "ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY isolation ON {table} USING (tenant = {CURRENT_TENANT});"
        )
    });
    format!(
        "{}
        ALTER TABLE executions ALTER tenant SET DEFAULT {CURRENT_TENANT};
        CREATE POLICY clearing ON executions FOR DELETE
            USING (current_setting('tenter.clearing', true) = 'on')",
        isolation.concat()
    )
}

fn marker(scoping: Scoping) -> String {
    format!("{MARKER} format {FORMAT_VERSION}, scoped by {}", label(scoping))
}

fn label(scoping: Scoping) -> &'static str {
    match scoping {
        Scoping::Column => "column",
        Scoping::RowLevelSecurity => "row-level security",
    }
}

/// An identifier that needs no quotes and fits [`MAX_NAME_BYTES`], whatever the parts hold.
fn derived_name(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(Sha256::digest(part));
    }
    format!("tenter_{:.32x}", hash.finalize())
}

fn execute(transaction: &mut Transaction<'_>, sql: &str) -> Result<(), StoreError> {
    transaction.batch_execute(sql).map_err(store_error)
}

fn value<T: FromSqlOwned>(client: &mut impl GenericClient, sql: &str) -> Result<T, StoreError> {
    client.query_typed_one(sql, &[]).and_then(|row| row.try_get(0)).map_err(store_error)
}
