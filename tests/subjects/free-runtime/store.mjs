// All that outlives a crash: the logs, keys and clock. It stages the faults and keeps `seen`.

import { isPlainName } from "./names.mjs";
import { ENDINGS } from "./run.mjs";
import { CRASHED, REFUSED, STORE_FAILED } from "./signals.mjs";
import { Vault } from "./vault.mjs";

/** @import { Event, Fault, Json, Principal } from "../../../adapters/node/src/index.mjs" */
/** @import { Freedom } from "./freedom.mjs" */
/** @import { Fact, Run } from "./run.mjs" */

export class Store {
  now = 0;
  /** @type {Json[]} */
  seen = [];
  /** Whether this request's fault struck. */
  struck = false;
  /** @type {Map<string | undefined, Map<string, Run>>} */
  #partitions = new Map();
  /** @type {Set<string | undefined>} The names that a write has been stored under. */
  #acknowledged = new Set();
  /** @type {Fault | undefined} */
  #fault;
  #reads = 0;
  #writes = 0;
  #freedom;

  /** @param {Freedom} freedom */
  constructor(freedom) {
    this.#freedom = freedom;
    this.vault = new Vault(freedom);
  }

  /** @param {Fault} [fault] */
  beginRequest(fault) {
    this.seen = [];
    this.struck = false;
    this.#fault = fault;
    this.#reads = 0;
    this.#writes = 0;
  }

  /**
   * @param {string} kind
   * @param {{ tenant?: string, execution: string }} where
   * @param {object} [members]
   */
  report(kind, { tenant, execution }, members) {
    this.seen.push({ kind, tenant, execution, ...members });
  }

  /** @param {Principal} [principal] One whose write has been stored. */
  acknowledge({ tenant, actor, onBehalfOf } = {}) {
    this.#acknowledged.add(tenant).add(actor).add(onBehalfOf);
  }

  /** @param {string | undefined} name */
  mayRefuse(name) {
    return name !== undefined && !isPlainName(name) && !this.#acknowledged.has(name);
  }

  /**
   * @param {string | undefined} tenant
   * @param {string} execution
   */
  find(tenant, execution) {
    this.#read();
    return this.#partitions.get(tenant)?.get(execution);
  }

  /** @param {string | undefined} tenant */
  list(tenant) {
    this.#read();
    return [...(this.#partitions.get(tenant)?.values() ?? [])];
  }

  listAll() {
    return [...this.#partitions.keys()].flatMap((tenant) => this.list(tenant));
  }

  /**
   * Stores the facts in order, in as many writes as it likes.
   * @param {Run} run
   * @param {Fact[]} facts
   */
  append(run, facts) {
    const { batches, otherEvents } = this.#freedom.habits;
    if (run.log.length === 0) this.#maybeDecline(run);
    const rest = otherEvents ? this.#padded(facts) : [...facts];
    while (rest.length > 0) {
      const size = batches === "whole" ? rest.length : 1;
      const batch = rest.splice(0, batches === "split" ? 1 + this.#freedom.below(3) : size);
      this.#write(() => batch.forEach((fact) => this.#keep(run, this.#envelope(run, fact))));
    }
  }

  /**
   * @param {Run} run
   * @param {Event[]} events
   */
  copy(run, events) {
    this.#maybeDecline(run);
    this.#write(() => events.forEach((event) => this.#keep(run, event)));
  }

  /**
   * @param {Run} run
   * @param {Json[]} events
   */
  plant(run, events) {
    for (const { eventType, payload, metadata } of events) {
      run.fold(this.#envelope(run, [eventType, payload, metadata]));
    }
    if (events.length > 0) this.#register(run);
  }

  /**
   * @param {Run} run
   * @param {Json} state
   */
  snapshot(run, state) {
    const { execution: executionId, workflowId, log } = run;
    const sequence = log.length - 1;
    const id = `${executionId}@${sequence}`;
    const snapshot = { id, executionId, workflowId, sequence, state, createdAt: this.now };
    this.#write(() => this.report("snapshot", run, { snapshot }));
  }

  /** @param {Run} run */
  #maybeDecline(run) {
    if (this.#freedom.habits.unusualNames !== "store") return;
    if ((this.mayRefuse(run.tenant) || this.mayRefuse(run.execution)) && this.#freedom.oneIn(4)) {
      this.report("storeRefused", run);
      throw REFUSED;
    }
  }

  /** @param {Fact[]} facts */
  #padded(facts) {
    /** @type {Fact[]} */
    const padded = [];
    for (const fact of facts) {
      padded.push(fact);
      const isLast = ENDINGS.has(fact[0]) || fact[0] === "EXECUTION_DENIED";
      if (!isLast && this.#freedom.oneIn(5)) padded.push(["HEARTBEAT", null]);
    }
    return padded;
  }

  #read() {
    if (this.#fault?.kind === "readFails" && this.#fault.at === this.#reads++) this.#fail();
  }

  /** @param {() => void} commit */
  #write(commit) {
    const striking = this.#fault?.at === this.#writes++ ? this.#fault.kind : undefined;
    if (striking === "crashBefore") throw CRASHED;
    if (striking === "writeFails") this.#fail();
    commit();
    if (striking === "crashAfter") throw CRASHED;
  }

  /** A fault strikes once, so a retry is the same as going on. */
  #fail() {
    this.struck = true;
    if (this.#freedom.habits.afterStoreFailure !== "retry") throw STORE_FAILED;
  }

  /**
   * @param {Run} run
   * @param {Event} event
   */
  #keep(run, event) {
    run.fold(event);
    if (event.sequence === 0) this.#register(run);
    this.report("event", run, { event });
  }

  /**
   * @param {Run} run
   * @param {Fact} fact
   * @returns {Event}
   */
  #envelope({ execution: executionId, workflowId, log }, [eventType, payload, metadata]) {
    const sequence = log.length;
    const id = `${executionId}-${sequence}`;
    const timestamp = this.now;
    const event = { id, workflowId, executionId, eventType, sequence, timestamp, payload, metadata };
    if (!this.#freedom.habits.furtherMembers) return event;
    const further = { id: `e${sequence}`, metadata: { writer: "free", ...metadata }, shard: 3 };
    return Object.assign(event, further);
  }

  /** @param {Run} run */
  #register(run) {
    const partition = this.#partitions.get(run.tenant) ?? new Map();
    this.#partitions.set(run.tenant, partition.set(run.execution, run));
    this.#acknowledged.add(run.tenant).add(run.execution);
  }
}
