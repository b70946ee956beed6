// An execution: its log, and the state that the log folds to. A planted log may hold anything.

import { isObject, isString } from "./values.mjs";

/** @import { Event, Json } from "../../../adapters/node/src/index.mjs" */
/** @typedef {{ tokens?: number, costUsd?: number, ms?: number }} Amounts */
/** @typedef {{ on: string, wakeAt?: number, correlationKey?: string }} Condition */
/** @typedef {{ chainId: string, generation: number, continuedFrom?: string }} Chain */
/** @typedef {[eventType: string, payload: Json, metadata?: Json]} Fact An event, unenveloped. */

export const ENDINGS = new Set([
  "EXECUTION_COMPLETED",
  "EXECUTION_FAILED",
  "EXECUTION_CANCELLED",
  "EXECUTION_CONTINUED",
]);

/**
 * @param {Json} source
 * @returns {Chain | undefined}
 */
function chainOf({ chainId, generation, continuedFrom }) {
  if (!isString(chainId) || !Number.isInteger(generation) || generation < 0) return undefined;
  return { chainId, generation, continuedFrom: isString(continuedFrom) ? continuedFrom : undefined };
}

export class Run {
  /** @type {Event[]} */
  log = [];
  hasStart = false;
  /** @type {Json} */
  input;
  /** @type {Json} The principal record, as it is stored. */
  record;
  /** @type {string | undefined} */
  parent;
  /** @type {Chain | undefined} */
  chain;
  step = 0;
  /** @type {string | undefined} The type of the event that ended it. */
  ended;
  /** @type {Condition | undefined} */
  waitsFor;
  waitsSince = 0;
  /** @type {Set<string>} The step and the event of each wait so far. */
  waits = new Set();
  hasTombstone = false;
  /** @type {string[]} The first flows of its ancestors that migrated. */
  ceilings = [];
  /** @type {"doomed" | "failed" | undefined} How far the present step has got with failing. */
  failing;
  /** @type {Json[]} */
  approvals = [];
  /** @type {Amounts[]} What counts at the execution level: its predecessors' costs too. */
  costs = [];
  /** @type {{ at: number, workflowId: string, cost: Amounts }[]} What it spent itself. */
  charges = [];

  /**
   * @param {string | undefined} tenant
   * @param {string} execution
   * @param {string} workflowId
   */
  constructor(tenant, execution, workflowId) {
    this.tenant = tenant;
    this.execution = execution;
    this.workflowId = this.firstWorkflowId = workflowId;
  }

  /** The ceilings of its children and successors. */
  get ceilingsBelow() {
    const isMigrated = this.workflowId !== this.firstWorkflowId;
    return isMigrated ? [...this.ceilings, this.firstWorkflowId] : this.ceilings;
  }

  /** @param {string} key */
  childId(key) {
    return `${this.execution}::${key.startsWith(":") ? `(${key})` : key}`;
  }

  /** @param {Event} event */
  fold(event) {
    this.log.push(event);
    const { eventType, timestamp } = event;
    const payload = isObject(event.payload) ? event.payload : {};
    switch (eventType) {
      case "EXECUTION_STARTED":
        if (event.sequence === 0) this.#start(payload, event.metadata ?? {});
        break;
      case "RESOURCE_METERED":
        this.#charge(event, payload);
        break;
      case "STEP_COMPLETED":
        if (payload.cost) this.#charge(event, payload.cost);
        this.step++;
        this.failing = undefined;
        break;
      case "EXECUTION_RESUMED":
        if (this.waitsFor) this.step++;
        this.waitsFor = this.failing = this.ended = undefined;
        break;
      case "EXECUTION_SUSPENDED":
        this.waitsFor = payload.condition ?? {};
        this.waitsSince = timestamp;
        this.waits.add(`${this.step} ${this.waitsFor?.on}`);
        break;
      case "PAYLOAD_SHREDDED":
        this.hasTombstone = true;
        break;
      case "APPROVAL_GRANTED": {
        const { actor, verifiedBy, on } = payload;
        this.approvals.push({ actor, verifiedBy, on, at: timestamp });
        break;
      }
      case "EXECUTION_MIGRATED":
        this.workflowId = payload.toFlowId ?? this.workflowId;
        if (payload.migratedInput !== undefined) this.input = payload.migratedInput;
        break;
      case "EFFECT_DENIED":
      case "QUOTA_EXCEEDED":
        this.failing = "doomed";
        break;
      case "STEP_FAILED":
        this.failing = "failed";
        break;
      default:
        if (ENDINGS.has(eventType)) [this.ended, this.waitsFor] = [eventType, undefined];
    }
  }

  /**
   * @param {Json} payload
   * @param {Json} metadata
   */
  #start(payload, { forkedBy, forkChain }) {
    const { input, principal = payload.startedBy, parent, carried = [] } = payload;
    this.hasStart = true;
    this.input = input;
    this.record = isObject(forkedBy) ? forkedBy : principal;
    this.parent = isString(parent) ? parent : undefined;
    this.chain = chainOf(isObject(forkChain) ? forkChain : payload);
    this.costs = [...carried];
    this.ceilings = payload.ceilings ?? [];
  }

  /**
   * @param {Event} event
   * @param {Amounts} cost
   */
  #charge({ timestamp: at, workflowId, metadata }, cost) {
    this.costs.push(cost);
    if (metadata?.forkedFrom === undefined) this.charges.push({ at, workflowId, cost });
  }
}
