// Which level of a budget, if any, stops an effect.

/** @import { Amounts, Run } from "./run.mjs" */
/** @import { Wiring } from "./wiring.mjs" */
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
  #wiring;
  #store;
  /** @type {Limits} */
  #limits;
  #freedom;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.#wiring = wiring;
    this.#store = wiring.store;
    this.#limits = wiring.config.budgets ?? {};
    this.#freedom = wiring.freedom;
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
    const payer = this.#payer(run);
    const costs = [];
    for (const other of this.#store.list(run.tenant)) {
      if (other.charges.length === 0 || this.#payer(other) !== payer) continue;
      for (const { at, workflowId, cost } of other.charges) {
        const isSameFlow = this.#freedom.keeps("boundsMigrations")
          ? other.firstWorkflowId === run.firstWorkflowId
          : workflowId === run.workflowId;
        const isInLevel = level === "tenant" || isSameFlow;
        if (at <= horizon && isInLevel) costs.push(cost);
      }
    }
    return costs;
  }

  /**
   * The tenant that a run spends for, where they share a partition.
   * @param {Run} run
   * @returns {string | undefined}
   */
  #payer(run) {
    const { config, principals } = this.#wiring;
    if (config.tenantStores || !this.#freedom.keeps("splitsBudgets")) return undefined;
    const tenant = principals.rehydrate(run).principal?.tenant;
    const source = run.chain?.continuedFrom ?? run.parent;
    // Only the runtime makes such ids, so the walk meets no cycle.
    const above = source && /::|~/.test(run.execution) && this.#store.find(run.tenant, source);
    return tenant ?? (above ? this.#payer(above) : undefined);
  }

  #lag() {
    const { lag } = this.#freedom.habits;
    const { lagMs = 0 } = this.#limits;
    if (lag === "none") return 0;
    return lag === "full" || this.#freedom.oneIn(3) ? lagMs : this.#freedom.pick([0, lagMs / 2]);
  }
}
