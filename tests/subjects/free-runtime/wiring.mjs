// The parts that a `configure` describes. A crash or a restart drops them all but the store.

import { Access } from "./access.mjs";
import { Authority } from "./authority.mjs";
import { Budgets } from "./budgets.mjs";
import { Codecs } from "./codecs.mjs";
import { Principals } from "./principals.mjs";
import { Recorder } from "./recorder.mjs";
import { REFUSED } from "./signals.mjs";
import { Tokens } from "./tokens.mjs";

/** @import { Json } from "../../../adapters/node/src/index.mjs" */
/** @import { Freedom } from "./freedom.mjs" */
/** @import { Store } from "./store.mjs" */

/** @param {Json} config */
function composes({ authorizer, delegation, strict, compliance, crypto, codecs }) {
  if (authorizer === "none" && delegation) return false;
  return !(strict || compliance) || crypto || codecs?.length > 0;
}

export class Wiring {
  /**
   * @param {Store} store
   * @param {Json} config
   * @param {Freedom} freedom
   */
  constructor(store, config, freedom) {
    const hasColons = /"(toolId|key)":"[^"]*:/.test(JSON.stringify(config.flows ?? {}));
    if (!composes(config) || (hasColons && freedom.habits.refusesColons)) throw REFUSED;
    this.store = store;
    this.config = config;
    this.freedom = freedom;
    /** @type {Map<string, Json[]>} */
    this.flows = new Map(Object.entries(config.flows ?? {}));
    this.tokens = new Tokens(config.secret, freedom.habits.lenientMacs);
    this.codecs = new Codecs(config, this.tokens, freedom);
    /** @type {Budgets} */
    this.budgets = new Budgets(this);
    /** @type {Recorder} */
    this.recorder = new Recorder(this);
    /** @type {Principals} */
    this.principals = new Principals(this);
    /** @type {Authority} */
    this.authority = new Authority(this);
    /** @type {Access} */
    this.access = new Access(this);
  }
}
