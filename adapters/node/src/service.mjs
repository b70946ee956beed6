// A service adapter made of plain functions.

import { types } from "node:util";

import { serve } from "./serve.mjs";
import { schemaOf } from "./signature.mjs";

/** @import { Json, OperationFunction, OperationOptions, ServiceOptions } from "./index.mjs" */

export class Service {
  /** @type {Map<string, OperationFunction>} */
  #functions = new Map();
  /** @type {Json} */
  #members;

  /**
   * @param {string} name
   * @param {ServiceOptions} options
   */
  constructor(name = "service", options = {}) {
    const capabilities = [...(options.capabilities ?? [])];
    this.#members = { ...options, name, capabilities, operations: [], open() {} };
  }

  /** @type {import("./index.mjs").Service["read"]} */
  read(name, operation, options) {
    return this.#add(name, operation, { ...options, reads: true });
  }

  /** @type {import("./index.mjs").Service["write"]} */
  write(name, operation, options) {
    return this.#add(name, operation, { ...options, reads: false });
  }

  /** @type {import("./index.mjs").Service["reset"]} */
  reset(begin) {
    this.#members.capabilities.push("reset");
    this.open(begin);
  }

  /** @type {import("./index.mjs").Service["open"]} */
  open(begin) {
    this.#members.open = begin;
  }

  /** @type {import("./index.mjs").Service["settle"]} */
  settle(wait) {
    this.#members.settle = wait;
  }

  serve() {
    const [members, functions] = [this.#members, this.#functions];
    const isAsync = [...functions.values()].some(types.isAsyncFunction);
    if (isAsync && !members.without?.includes("concurrent")) members.capabilities.push("concurrent");
    members.call = (/** @type {Json} */ { tenant, operation, args }) =>
      functions.get(operation)?.(tenant, args);
    class Service {
      constructor() {
        Object.assign(this, members);
      }
    }
    return serve("service", /** @type {Json} */ (Service));
  }

  /**
   * @template {OperationFunction} F
   * @param {string} name
   * @param {F} operation
   * @param {OperationOptions & { reads: boolean }} options
   */
  #add(name, operation, { args, ...declaration }) {
    if (typeof name !== "string" || typeof operation !== "function") {
      throw new TypeError("an operation is a name and a function");
    }
    this.#members.operations.push({ name, args: schemaOf(name, operation, args), ...declaration });
    this.#functions.set(name, operation);
    return operation;
  }
}
