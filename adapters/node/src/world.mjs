// The outside world of a workflow, which Tenter plays.

/** @import { Json } from "./index.mjs" */

export class World {
  /** @param {string} url */
  constructor(url) {
    this.url = url;
  }

  /** @type {import("./index.mjs").World["act"]} */
  async act(mark, principal, allowed, run) {
    await this.#post("act", { mark, principal: principal ?? null, allowed, run });
  }

  /** @type {import("./index.mjs").World["passed"]} */
  async passed(mark, note, approver, run) {
    await this.#post("passed", { mark, note, approver, run });
  }

  /** @type {import("./index.mjs").World["verify"]} */
  verify(ticket) {
    return this.#post("verify", { ticket });
  }

  /**
   * @param {string} name
   * @param {object} body
   * @returns {Promise<Json>}
   */
  async #post(name, body) {
    const reply = await fetch(`${this.url}/${name}`, { method: "POST", body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`${name}: ${reply.status} ${await reply.text()}`);
    return reply.json();
  }
}
