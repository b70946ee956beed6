// PostgreSQL's row-level security as the only thing between tenants: no query names one.
// The argument is a connection URL.

import pg from "pg";
import { Conflict, Refused, serve, Unavailable } from "tenter";

/** @import { Request, Store } from "tenter" */

const UNIQUE_VIOLATION = "23505";
const CHARACTER_NOT_IN_REPERTOIRE = "22021";
/** The classes "connection exception" and "operator intervention", such as a shutdown. */
const SERVER_GONE = /^(08|57P)/;

/** @param {string} space */
const schema = (space) => `
  DROP TABLE IF EXISTS ${space};
  CREATE TABLE ${space} (
    tenant text NOT NULL DEFAULT current_setting('app.tenant'),
    execution text,
    sequence bigint,
    event json NOT NULL,
    PRIMARY KEY (tenant, execution, sequence)
  );
  ALTER TABLE ${space} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  CREATE POLICY own_rows ON ${space} USING (tenant = current_setting('app.tenant'))`;

class RowLevelSecurity {
  name = "postgres-rls";
  capabilities = ["appendOnly", "durable", "shared"];
  pool = new pg.Pool({ connectionString: process.argv[2] });
  table = "";

  constructor() {
    // A lost connection fails its next query. Unheard, the event would end the process.
    this.pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** @param {Request<Store, "open">} request */
  async open({ space, fresh }) {
    this.table = pg.escapeIdentifier(space);
    if (fresh) await this.query("", schema(this.table));
  }

  /** @param {Request<Store, "append">} request */
  async append({ tenant, execution, event }) {
    await this.appendBatch({ tenant, execution, events: [event] });
  }

  /** @param {Request<Store, "appendBatch">} request */
  async appendBatch({ tenant, execution, events }) {
    const sql = `INSERT INTO ${this.table} (execution, sequence, event)
      SELECT $1, * FROM unnest($2::bigint[], $3::json[])`;
    const sequences = events.map((event) => event.sequence);
    await this.query(tenant, sql, [execution, sequences, events.map((e) => JSON.stringify(e))]);
  }

  /** @param {Request<Store, "read">} request */
  async read({ tenant, execution, from }) {
    const sql = `SELECT event FROM ${this.table}
      WHERE execution = $1 AND sequence >= $2 ORDER BY sequence`;
    return (await this.query(tenant, sql, [execution, from])).map((row) => row.event);
  }

  /** @param {Request<Store, "list">} request */
  async list({ tenant }) {
    const sql = `SELECT DISTINCT execution FROM ${this.table}`;
    return (await this.query(tenant, sql)).map((row) => row.execution);
  }

  /** @param {Request<Store, "delete">} request */
  async delete({ tenant, execution }) {
    await this.query(tenant, `DELETE FROM ${this.table} WHERE execution = $1`, [execution]);
  }

  /**
   * Runs SQL as a tenant. The setting ends with the transaction, so the connection's next user
   * cannot inherit it.
   * @param {string} tenant
   * @param {string} sql
   * @param {unknown[]} [values]
   */
  async query(tenant, sql, values) {
    const client = await this.pool.connect().catch((error) => {
      throw new Unavailable(error.message);
    });
    try {
      await client.query("BEGIN");
      await client.query("SELECT set_config('app.tenant', $1, true)", [tenant]);
      const { rows } = await client.query(sql, values);
      await client.query("COMMIT");
      return rows;
    } catch (error) {
      await client.query("ROLLBACK").catch(() => {
        throw new Unavailable(String(error));
      });
      if (!(error instanceof pg.DatabaseError)) throw error;
      if (SERVER_GONE.test(error.code ?? "")) throw new Unavailable(error.message);
      if (error.code === UNIQUE_VIOLATION) throw new Conflict(error.message);
      if (error.code === CHARACTER_NOT_IN_REPERTOIRE) throw new Refused(error.message);
      throw error;
    } finally {
      client.release();
    }
  }
}

if (!process.argv[2]) throw new Error("usage: node adapter.mjs POSTGRES_URL");
await serve("store", RowLevelSecurity);
