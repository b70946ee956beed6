// From the source of `(tenant, { a, b = 1 }) => ...` to a JSON Schema for its second parameter.

/** @import { Json } from "./index.mjs" */

/** Comments, strings, arrows, and then single characters. */
const TOKENS = /\/\/.*|\/\*[^]*?\*\/|(["'`])(?:\\[^]|(?!\1)[^\\])*\1|=>|[^]/g;

/** @type {[RegExp, string][]} */
const TYPES_BY_DEFAULT = [
  [/^-?[\d_]+$/, "integer"],
  [/^-?[\d_]*\.\d/, "number"],
  [/^(true|false)$/, "boolean"],
  [/^["'`]/, "string"],
  [/^\[/, "array"],
  [/^\{/, "object"],
];

/**
 * @param {string} name
 * @param {Function} operation
 * @param {Record<string, string | object>} [given] A role or a schema, for some of the arguments.
 */
export function schemaOf(name, operation, given) {
  const pattern = parameters(operation)[1]?.trim();
  /** @type {Json} */
  const schema = { type: "object", properties: {}, required: [], additionalProperties: false };
  const isDestructured = pattern?.startsWith("{");
  if (pattern ? !isDestructured && !given : operation.length > 1 && !given) {
    throw new TypeError(`${name} must take (tenant, { its, arguments }), or list them in \`args\``);
  }
  for (const field of isDestructured ? listAfter("{", pattern) : Object.keys(given ?? {})) {
    const [, rest, key, fallback] = field.trim().match(/^(\.{3})?["']?([^\s:="']+)[^=]*(?:=([^]*))?/) ?? [];
    if (rest) schema.additionalProperties = true;
    if (rest || !key) continue;
    const type = TYPES_BY_DEFAULT.find(([sign]) => sign.test(fallback?.trim() ?? ""))?.[1];
    schema.properties[key] = { "x-tenter": "auto", type };
    if (fallback === undefined) schema.required.push(key);
  }
  for (const [key, stated] of Object.entries(given ?? {})) {
    if (!schema.properties[key]) throw new TypeError(`${name} has no argument ${key}, which \`args\` names`);
    Object.assign(schema.properties[key], typeof stated === "string" ? { "x-tenter": stated } : stated);
  }
  return schema;
}

/** @param {Function} operation */
function parameters(operation) {
  const source = Function.prototype.toString.call(operation);
  return /^(async\s+)?[\w$]+\s*=>/.test(source) ? [] : listAfter("(", source);
}

/**
 * The items between the first such bracket and its partner, without comments.
 * @param {string} bracket
 * @param {string} source
 */
function listAfter(bracket, source) {
  const items = [""];
  let depth = 0;
  for (const token of source.slice(source.indexOf(bracket) + 1).match(TOKENS) ?? []) {
    if (["(", "[", "{"].includes(token)) depth += 1;
    if ([")", "]", "}"].includes(token) && depth-- === 0) break;
    if (token === "," && depth === 0) items.push("");
    else if (!/^\/[/*]/.test(token)) items[items.length - 1] += token;
  }
  return items;
}
