// Which level of a budget, if any, stops an effect.

/** @import { Freedom } from "./freedom.mjs" */
/** @import { Amounts, Run } from "./run.mjs" */
/** @import { Store } from "./store.mjs" */
/** @typedef {Partial<Record<(typeof LEVELS)[number], Amounts>> & { lagMs?: number }} Limits */

const LEVELS = /** @type {const} */ (["tenant", "workflow", "execution"]);
const DIMENSIONS = /** @type {const} */ (["tokens", "costUsd", "ms"]);

/**
 * A negative or ill-typed cost buys no room.
 * @param {unknown} amount
 */
const counted = (amount) => (typeof amount === "number" ? Math.max(0, amount) : 0);

/**
 * A sum too large to be exact is above every limit anyway.
 * @param {Amounts} limit
 * @param {Amounts[]} costs
 */
function isSpent(limit, costs) {
  return DIMENSIONS.some((dimension) => {
    const spent = costs.reduce((sum, cost) => sum + counted(cost[dimension]), 0);
    return spent >= (limit[dimension] ?? Infinity);
  });
}

export class Budgets {
  #store;
  #limits;
  #freedom;

  /**
   * @param {Store} store
   * @param {Limits | undefined} limits
   * @param {Freedom} freedom
   */
  constructor(store, limits, freedom) {
    this.#store = store;
    this.#limits = limits ?? {};
    this.#freedom = freedom;
  }

  /** @param {Run} run */
  spentLevel(run) {
    const spent = LEVELS.filter((level) => {
      const limit = this.#limits[level];
      return limit && isSpent(limit, this.#costs(run, level));
    });
    if (spent.length === 0) return undefined;
    return this.#freedom.habits.namedLevel === "first" ? spent[0] : this.#freedom.pick(spent);
  }

  /**
   * @param {Run} run
   * @param {string} level
   */
  #costs(run, level) {
    if (level === "execution") return run.costs;
    const horizon = this.#store.now - this.#lag();
    const costs = [];
    for (const other of this.#store.list(run.tenant)) {
      for (const { at, workflowId, cost } of other.charges) {
        const isInLevel = level === "tenant" || workflowId === run.workflowId;
        if (at <= horizon && isInLevel) costs.push(cost);
      }
    }
    return costs;
  }

  #lag() {
    const { lag } = this.#freedom.habits;
    const { lagMs = 0 } = this.#limits;
    if (lag === "none") return 0;
    return lag === "full" || this.#freedom.oneIn(3) ? lagMs : this.#freedom.pick([0, lagMs / 2]);
  }
}
