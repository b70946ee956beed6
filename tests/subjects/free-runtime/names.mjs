// Which names and values a subject may refuse.

/** @import { Json } from "../../../adapters/node/src/index.mjs" */

const PLAIN_NAME = /^[a-z][a-z0-9-]{0,31}$/;
const RESERVED = new Set(["default", "null", "admin", "system", "public"]);
const PLAIN_BYTES = 4096;

/** @param {string} name */
export const isPlainName = (name) => PLAIN_NAME.test(name) && !RESERVED.has(name);

/** @param {Json} value */
export function isPlainValue(value) {
  const text = JSON.stringify(value ?? null);
  return Buffer.byteLength(text) < PLAIN_BYTES && !text.replaceAll("\\\\", "").includes("\\u0000");
}
