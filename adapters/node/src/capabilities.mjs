// Matches an adapter against its suite, so that mistakes surface at start-up.

import { types } from "node:util";

import { SUITES } from "./suites.mjs";

/** @import { Json, Suite } from "./index.mjs" */

/**
 * What the adapter's methods imply, and what it declares.
 * @param {Suite} suite
 * @param {Json} adapter
 * @returns {string[]}
 */
export function capabilities(suite, adapter) {
  const { flags } = SUITES[suite];
  const operations = Object.entries(SUITES[suite].operations);
  /** @param {string} method */
  const has = (method) => typeof adapter[method] === "function";

  /** @type {Set<string>} */
  const claimed = new Set(adapter.capabilities);
  for (const name of claimed) {
    if (!flags.includes(name) && !operations.some(([, { capability }]) => capability === name)) {
      throw new TypeError(
        `the ${suite} suite has no capability '${name}'; those to declare are ${flags.join(", ")}`,
      );
    }
  }
  for (const [method, { capability }] of operations) {
    if (capability && has(method)) claimed.add(capability);
    if (suite === "store" && types.isAsyncFunction(adapter[method])) claimed.add("concurrent");
  }
  for (const [method, { capability, optional }] of operations) {
    if (!has(method) && (capability ? claimed.has(capability) : !optional)) {
      const needer = capability ? `${capability} capability` : "suite";
      throw new TypeError(
        `${adapter.constructor.name} lacks the method ${method}, which the ${needer} needs`,
      );
    }
  }
  return [...claimed].sort();
}
