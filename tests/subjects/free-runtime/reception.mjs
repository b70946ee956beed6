// What every caller's request goes through: its partition, the look-up, and the lifecycle check.

import { isPlainValue } from "./names.mjs";
import { DENIED, NOT_FOUND, REFUSED, STORE_FAILED } from "./signals.mjs";

/** @import { Json } from "../../../adapters/node/src/index.mjs" */
/** @import { Call } from "./access.mjs" */
/** @import { Run } from "./run.mjs" */
/** @import { Wiring } from "./wiring.mjs" */

export class Reception {
  #wiring;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.#wiring = wiring;
  }

  /** @param {string | undefined} tenant */
  partition(tenant) {
    return this.#wiring.config.tenantStores ? tenant : undefined;
  }

  /**
   * Turns a request down before any look-up, or places it in its partition.
   * @param {Json} request
   * @returns {Call}
   */
  admit(request) {
    const { execution, caller, grant } = request;
    if (this.#dislikes(request)) throw REFUSED;
    if (!caller && this.#wiring.config.requirePrincipal && grant !== "system") throw DENIED;
    return { tenant: this.partition(caller?.tenant), execution, caller };
  }

  /**
   * Throws unless the id is free and the caller may start it.
   * @param {Call} call
   * @param {string} workflowId
   * @param {boolean} [isSystem]
   */
  claim(call, workflowId, isSystem) {
    const { store, access } = this.#wiring;
    const isTaken = () => call.execution.includes("~") || store.find(call.tenant, call.execution);
    if (this.#checksAccessLast() && isTaken()) throw REFUSED;
    if (!isSystem && !access.allows("start", { ...call, workflowId })) throw DENIED;
    if (isTaken()) throw REFUSED;
  }

  /**
   * The execution, if it exists and the caller may act on it.
   * @param {string} action
   * @param {Call} call
   * @param {(run: Run) => boolean} [isImpossible]
   */
  reach(action, call, isImpossible) {
    const run = this.#lookUp(action, call);
    if (this.#checksAccessLast()) {
      if (!run) throw NOT_FOUND;
      if (isImpossible?.(run)) throw REFUSED;
    }
    if (!this.#wiring.access.allows(action, call, run)) throw this.denial(action, run);
    if (!run) throw NOT_FOUND;
    if (isImpossible?.(run)) throw REFUSED;
    return run;
  }

  /**
   * @param {string} op
   * @param {Run} [run]
   */
  denial(op, run) {
    const { store, freedom } = this.#wiring;
    if (!run || op === "query" || !freedom.habits.journalsDenials) return DENIED;
    try {
      store.append(run, [["EXECUTION_DENIED", { op }]]);
    } catch (signal) {
      if (signal !== STORE_FAILED) throw signal;
    }
    return DENIED;
  }

  /** Where a request is both unauthorized and impossible, either reason may be the one given. */
  #checksAccessLast() {
    const { freedom } = this.#wiring;
    return freedom.habits.anyReason && !freedom.declares("hardened") && freedom.oneIn(2);
  }

  /** @param {Json} request */
  #dislikes({ op, execution, to, caller, input }) {
    const { store, freedom } = this.#wiring;
    const { unusualNames } = freedom.habits;
    if (unusualNames !== "all" && !(unusualNames === "starts" && op === "start")) return false;
    const names = [execution, to, caller?.tenant, caller?.actor, caller?.onBehalfOf];
    const isUnusual = names.some((name) => store.mayRefuse(name)) || !isPlainValue(input);
    return isUnusual && freedom.oneIn(2);
  }

  /**
   * @param {string} action
   * @param {Call} call
   */
  #lookUp(action, call) {
    const { store, access, freedom } = this.#wiring;
    try {
      return store.find(call.tenant, call.execution);
    } catch (signal) {
      const asksAnyway = signal === STORE_FAILED && freedom.habits.unreadOwnerIsUnknown;
      throw asksAnyway && !access.allows(action, call) ? DENIED : signal;
    }
  }
}
