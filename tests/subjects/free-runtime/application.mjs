// One case: it builds the runtime again after each crash or restart, and shapes the replies.

import { Runtime } from "./runtime.mjs";
import { CRASHED, REFUSED, Signal } from "./signals.mjs";
import { Store } from "./store.mjs";
import { Wiring } from "./wiring.mjs";

/** @import { Json } from "../../../adapters/node/src/index.mjs" */
/** @import { Freedom } from "./freedom.mjs" */

export class Application {
  #freedom;
  #store;
  /** @type {Json} */
  #runtime;

  /** @param {Freedom} freedom */
  constructor(freedom) {
    this.#freedom = freedom;
    this.#store = new Store(this.#freedom);
  }

  /** @param {Json} request */
  handle(request) {
    this.#store.beginRequest(request.fault);
    let reply = this.#attempt(request);
    const { seen, struck } = this.#store;
    const { omitsEmpty, furtherMembers } = this.#freedom.habits;
    if (struck && reply.outcome !== "denied") reply = { outcome: "interrupted" };
    if (seen.length > 0 || !omitsEmpty) reply.seen = seen;
    if (furtherMembers) reply.note = "only a line feed ends a line: \u2028\u0085";
    return reply;
  }

  /**
   * @param {Json} request
   * @returns {Json}
   */
  #attempt(request) {
    try {
      const { op, config } = request;
      if (op !== "configure" && !this.#runtime) throw REFUSED;
      const members = op === "configure" ? this.#build(config) : this.#runtime[op](request);
      return { outcome: "done", ...members };
    } catch (signal) {
      if (!(signal instanceof Signal)) throw signal;
      if (signal === CRASHED) this.#build(this.#runtime.config);
      return { outcome: signal.outcome };
    }
  }

  /** @param {Json} config */
  #build(config) {
    this.#runtime = new Runtime(new Wiring(this.#store, config, this.#freedom));
  }
}
