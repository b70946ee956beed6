// Questions about JSON values that may have any shape.

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */

export const IDENTITY_MEMBERS = /** @type {const} */ (["tenant", "actor", "onBehalfOf"]);

/** @param {Json} value */
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {Json} value */
export const isString = (value) => typeof value === "string";

/**
 * @param {Json} value
 * @param {(value: Json) => boolean} test
 */
export const isAbsentOr = (value, test) => value === undefined || test(value);

/**
 * The identity members alone, or undefined if there are none.
 * @param {Principal | undefined} principal
 * @param {(value: Json) => Json} [convert]
 * @returns {Principal | undefined}
 */
export function identityOf(principal, convert = (value) => value) {
  /** @type {Principal | undefined} */
  let identity;
  for (const member of IDENTITY_MEMBERS) {
    if (principal?.[member] !== undefined) (identity ??= {})[member] = convert(principal[member]);
  }
  return identity;
}
