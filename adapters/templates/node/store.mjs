// A Tenter adapter for an event store. Replace the maps with calls to yours.
// Run it with: tenter certify store -- node adapter.mjs

import { Conflict, serve } from "./tenter/index.mjs";

/** @import { Event, Request, Store } from "./tenter/index.mjs" */

class MyStore {
  capabilities = ["appendOnly"];
  /** @type {Map<string, Map<string, Event[]>>} */
  tenants = new Map();

  /** Begins each case, with an empty store. */
  async open() {
    this.tenants.clear();
  }

  /** @param {string} tenant */
  async logs(tenant) {
    const logs = this.tenants.get(tenant) ?? new Map();
    this.tenants.set(tenant, logs);
    return logs;
  }

  /** @param {Request<Store, "append">} request */
  async append({ tenant, execution, event }) {
    const logs = await this.logs(tenant);
    const log = logs.get(execution) ?? [];
    if (event.sequence < log.length) throw new Conflict("the sequence is taken");
    logs.set(execution, [...log, event]);
  }

  /** @param {Request<Store, "read">} request */
  async read({ tenant, execution, from }) {
    return (await this.logs(tenant)).get(execution)?.slice(from) ?? [];
  }

  /** @param {Request<Store, "list">} request */
  async list({ tenant }) {
    return [...(await this.logs(tenant)).keys()];
  }
}

await serve("store", MyStore);
