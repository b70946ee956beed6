// Principals to refs and back: the supervisor's codec first, then the application's.

import { isDeepStrictEqual } from "node:util";

import { LOOM_PREFIX, OWN_PREFIX } from "./tokens.mjs";
import { IDENTITY_MEMBERS } from "./values.mjs";

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */
/** @import { Freedom } from "./freedom.mjs" */
/** @import { Claims, Tokens } from "./tokens.mjs" */

const MAX_REF_LENGTH = 8192;

/**
 * @param {Principal} one
 * @param {Principal} other
 */
const isSame = (one, other) =>
  IDENTITY_MEMBERS.every((member) => one[member] === other[member]) &&
  isDeepStrictEqual(one.delegation, other.delegation);

export class Codecs {
  /** @type {Map<string, Principal>} The supervisor's refs. A crash or a restart loses these. */
  #known = new Map();
  /** @type {[string, Principal][]} */
  #entries;
  #supervises;
  #tokens;
  #freedom;

  /**
   * @param {Json} config
   * @param {Tokens} tokens
   * @param {Freedom} freedom
   */
  constructor(config, tokens, freedom) {
    this.#entries = (config.codecs ?? []).toReversed().flatMap(Object.entries);
    this.#supervises = config.delegation;
    this.#tokens = tokens;
    this.#freedom = freedom;
  }

  /** @param {Principal} principal */
  toRef(principal) {
    const claims = (/** @type {[string, Principal]} */ [, entry]) => isSame(entry, principal);
    return this.#supervisorRef(principal) ?? this.#entries.find(claims)?.[0];
  }

  /** @param {string} ref */
  fromRef(ref) {
    return this.#supervised(ref) ?? this.#entries.find(([each]) => each === ref)?.[1];
  }

  /**
   * The ref of a delegated child.
   * @param {Claims} claims
   */
  issue(claims) {
    const { forgetsTokens, token } = this.#freedom.habits;
    const isKeptInMemory = forgetsTokens && !this.#freedom.declares("records");
    const ref = isKeptInMemory
      ? `memory/${this.#freedom.serial()}`
      : this.#tokens.toRef(token === "loom" ? LOOM_PREFIX : OWN_PREFIX, claims);
    this.#known.set(ref, { actor: claims.issuedTo, delegation: this.#tokens.mint(claims) });
    return ref;
  }

  /** @param {Principal} principal */
  #supervisorRef({ tenant, actor, onBehalfOf, delegation }) {
    if (!this.#supervises || tenant !== undefined || onBehalfOf !== undefined) return undefined;
    if (!this.#tokens.isGenuine(delegation) || delegation.issuedTo !== actor) return undefined;
    const ref = this.#tokens.toRef(LOOM_PREFIX, delegation);
    return ref.length > MAX_REF_LENGTH ? undefined : ref;
  }

  /** @param {string} ref */
  #supervised(ref) {
    const delegation = this.#supervises && !this.#known.has(ref) && this.#tokens.fromRef(ref);
    if (delegation) this.#known.set(ref, { actor: delegation.issuedTo, delegation });
    return this.#known.get(ref);
  }
}
