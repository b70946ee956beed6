// Turns requests into method calls, and results and exceptions into replies.

import { capabilities } from "./capabilities.mjs";
import { AdapterError } from "./errors.mjs";
import { SUITES } from "./suites.mjs";

/** @import { Json, Suite } from "./index.mjs" */
/** @typedef {{ ok: object } | { error: { kind: string, message: string } }} Reply */

/** One adapter object, serving one suite. */
export class Session {
  #suite;
  #adapter;
  #capabilities;

  /**
   * @param {Suite} suite
   * @param {Json} adapter
   */
  constructor(suite, adapter) {
    this.#suite = suite;
    this.#adapter = adapter;
    this.#capabilities = capabilities(suite, adapter);
  }

  /**
   * @param {Json} request
   * @returns {Promise<Reply>}
   */
  async answer(request) {
    if (request.op === "hello") return this.#hello(request.suite);
    if (request.op === "concurrent") {
      const replies = request.requests.map((/** @type {Json} */ each) => this.answer(each));
      return { ok: { replies: await Promise.all(replies) } };
    }
    try {
      return { ok: await this.#call(request) };
    } catch (error) {
      return this.#failure(error);
    }
  }

  /**
   * @param {string} suite
   * @returns {Reply}
   */
  #hello(suite) {
    if (suite !== this.#suite) {
      const message = `this adapter serves the ${this.#suite} suite`;
      return { error: { kind: "refused", message } };
    }
    const { name = this.#adapter.constructor.name, version = "0" } = this.#adapter;
    const greeting = { protocol: 1, name, version, capabilities: this.#capabilities };
    return { ok: suite === "runtime" ? { ...greeting, runtimeProtocol: 1 } : greeting };
  }

  /** @param {Json} request */
  async #call(request) {
    const { op } = request;
    const operation = SUITES[this.#suite].operations[op];
    if (!operation || !(this.#adapter[op] || operation.optional)) {
      throw new Error(`no method answers ${op}`);
    }
    const result = await this.#adapter[op]?.(request);
    const body = operation.wrap?.(result) ?? {};
    return this.#suite === "runtime" && op !== "open" ? { ...body, ...this.#outcome("done") } : body;
  }

  /**
   * @param {unknown} error
   * @returns {Reply}
   */
  #failure(error) {
    if (!(error instanceof AdapterError)) return internal(error);
    if (this.#suite === "runtime" && error.outcome) return { ok: this.#outcome(error.outcome) };
    return { error: { kind: error.kind, message: error.message || error.name } };
  }

  /** @param {string} outcome */
  #outcome(outcome) {
    return { outcome, seen: this.#adapter.seen.splice(0) };
  }
}

/**
 * Logs an unexpected exception, and gives the reply that reports it.
 * @param {unknown} error
 * @returns {Reply}
 */
export function internal(error) {
  console.error(error);
  return { error: { kind: "internal", message: String(error).toWellFormed() } };
}
