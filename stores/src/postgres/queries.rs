//! The SQL of each operation, written once for both scopings.

use super::Scoping;

/// The foreign keys take the events and snapshots along. `TRUNCATE` would replace every file of
/// every table, however few the rows. The setting opens the policy named `clearing`.
pub(super) const CLEAR: &str =
    "BEGIN; SET LOCAL tenter.clearing = on; DELETE FROM executions; COMMIT";

/// `$1` is always the execution. With [`Scoping::Column`], the tenant follows the last parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Query {
    Append,
    Read,
    List,
    Delete,
    Truncate,
    SaveSnapshot,
    LoadSnapshot,
    Head,
    ReadAfter,
}

impl Query {
    pub(super) fn sql(self, scoping: Scoping) -> String {
        let (parameters, template) = self.template();
        let (tenant, scope) = match scoping {
            Scoping::Column => {
                let tenant = format!("${}", parameters + 1);
                let scope = format!("tenant = {tenant} AND");
                (tenant, scope)
            }
            Scoping::RowLevelSecurity => ("DEFAULT".into(), String::new()),
        };
        template.replace("{tenant}", &tenant).replace("{scope}", &scope)
    }

    /// The number of parameters, and the text. Each write first locks the row in `executions`, so
    /// the writes to one log take turns and cannot deadlock.
    fn template(self) -> (usize, &'static str) {
        match self {
            // The loser of a race finds `last_sequence` moved, writes nothing and returns no row.
            Self::Append => (
                6,
                "WITH head AS (
                    INSERT INTO executions (tenant, execution, last_sequence)
                    VALUES ({tenant}, $1, $3)
                    ON CONFLICT (tenant, execution) DO UPDATE SET last_sequence = $3
                    WHERE executions.last_sequence < $2
                    RETURNING tenant, execution
                ), appended AS (
                    INSERT INTO events
                    SELECT head.*, batch.* FROM head, unnest($4::bigint[], $5::bytea[]) AS batch
                )
                SELECT pg_notify($6, '') FROM head",
            ),
            Self::Read => (
                2,
                "SELECT body FROM events WHERE {scope} execution = $1 AND sequence >= $2
                ORDER BY sequence",
            ),
            Self::List => (
                2,
                "SELECT execution FROM executions WHERE {scope} execution >= $1
                ORDER BY execution LIMIT $2",
            ),
            Self::Delete => (1, "DELETE FROM executions WHERE {scope} execution = $1"),
            Self::Truncate => (
                2,
                "DELETE FROM events WHERE {scope} execution = $1 AND sequence BETWEEN 1 AND $2
                AND sequence < (
                    SELECT last_sequence FROM executions WHERE {scope} execution = $1 FOR UPDATE
                )",
            ),
            Self::SaveSnapshot => (
                3,
                "INSERT INTO snapshots
                SELECT tenant, execution, $2, $3 FROM executions WHERE {scope} execution = $1
                FOR KEY SHARE
                ON CONFLICT (tenant, execution) DO UPDATE SET sequence = $2, body = $3
                WHERE snapshots.sequence <= $2",
            ),
            Self::LoadSnapshot => (1, "SELECT body FROM snapshots WHERE {scope} execution = $1"),
            Self::Head => (
                1,
                "SELECT incarnation, last_sequence AS sequence FROM executions
                WHERE {scope} execution = $1",
            ),
            Self::ReadAfter => (
                3,
                "SELECT incarnation, sequence, body
                FROM executions JOIN events USING (tenant, execution)
                WHERE {scope} execution = $1
                AND sequence > CASE WHEN incarnation = $2 THEN $3::bigint ELSE -1 END
                ORDER BY sequence",
            ),
        }
    }
}
