// What a log keeps of a principal.

import { resolve } from "./resolver.mjs";
import { REFUSED } from "./signals.mjs";
import { digestOf } from "./tokens.mjs";
import { identityOf, isString } from "./values.mjs";

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */
/** @import { Wiring } from "./wiring.mjs" */

const MAX_NAME_LENGTH = 256;

export class Recorder {
  #wiring;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.#wiring = wiring;
  }

  /**
   * The record, before encryption. Throws if there can be none.
   * @param {Principal} [principal]
   * @returns {Json}
   */
  record(principal) {
    if (!principal) return { v: 1 };
    const { codecs, config } = this.#wiring;
    const ref = codecs.toRef(principal);
    if (ref !== undefined) return { v: 1, ref };
    const identity = identityOf(principal);
    if (identity && (config.strict || config.compliance) && !config.crypto) throw REFUSED;
    if (Object.values(identity ?? {}).some((name) => name.length > MAX_NAME_LENGTH)) throw REFUSED;
    if (principal.delegation === undefined) return { v: 1, identity };
    return this.#delegated(identity, principal.delegation);
  }

  /**
   * A forker's record goes into metadata, which is never encrypted.
   * @param {Principal} [forker]
   */
  forkerRecord(forker) {
    const record = this.record(forker);
    if (record.identity && this.#wiring.config.crypto) throw REFUSED;
    return record;
  }

  /** @param {Json} record */
  stored(record) {
    const { config, store } = this.#wiring;
    return config.crypto ? store.vault.seal(record) : record;
  }

  /**
   * @param {Principal | undefined} identity
   * @param {Json} token
   */
  #delegated(identity, token) {
    const { config, freedom } = this.#wiring;
    if (!config.resolver || !isString(token?.sig)) throw REFUSED;
    const exp = Number.isFinite(token.exp) ? token.exp : undefined;
    const record = { v: 1, identity, delegation: { id: digestOf(token), exp } };
    const isHopeless = resolve(config.resolver, record)?.delegation === undefined;
    if (isHopeless && freedom.habits.triesResolverAtStart) throw REFUSED;
    return record;
  }
}
