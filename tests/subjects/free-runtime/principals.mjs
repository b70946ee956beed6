// Whom an execution runs as: its record, brought back to life.

import { resolve } from "./resolver.mjs";
import { digestOf, LOOM_PREFIX, OWN_PREFIX } from "./tokens.mjs";
import { IDENTITY_MEMBERS, identityOf, isAbsentOr, isObject, isString } from "./values.mjs";

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */
/** @import { Run } from "./run.mjs" */
/** @import { Wiring } from "./wiring.mjs" */
/** @typedef {{ principal?: Principal, isLost?: boolean, isLegacy?: boolean }} Acting */

/** @type {Acting} Shredded, malformed or unresolved. */
const LOST = { isLost: true };

const MARKERS = ["principalShredded", "delegationUnresolved", "principalUnresolved"];

/** @param {Json} identity */
const isIdentity = (identity) =>
  isObject(identity) && IDENTITY_MEMBERS.every((name) => isAbsentOr(identity[name], isString));

/** @param {Json} digest */
const isDigest = (digest) => isString(digest?.id) && isAbsentOr(digest.exp, Number.isFinite);

/** @param {Json} record */
const isReadable = (record) =>
  record?.v === 1 &&
  !record.$shredded &&
  !record.identity?.$shredded &&
  isAbsentOr(record.ref, isString) &&
  isAbsentOr(record.identity, isIdentity) &&
  isAbsentOr(record.delegation, isDigest);

export class Principals {
  #wiring;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.#wiring = wiring;
  }

  /**
   * @param {Run} run
   * @param {Principal} [caller] Whom a legacy log runs as.
   * @returns {Acting}
   */
  rehydrate(run, caller) {
    const { store, freedom } = this.#wiring;
    if (!run.hasStart || (run.hasTombstone && freedom.declares("hardened"))) return LOST;
    if (run.record === undefined) {
      const isStripped = freedom.declares("stamps") && run.log[0].metadata?.schema !== undefined;
      return isStripped ? LOST : { principal: caller, isLegacy: true };
    }
    const record = store.vault.open(run.record);
    if (!isReadable(record)) return LOST;
    const identity = identityOf(record.identity);
    if (record.ref === undefined && !identity && !record.delegation) return {};
    const principal = this.#restore(record, run.execution);
    if (!principal || !this.#hasRecordedToken(record, principal)) return LOST;
    return MARKERS.some((marker) => marker in principal) ? LOST : { principal };
  }

  /** @param {Run} run */
  isShredded(run) {
    const { vault } = this.#wiring.store;
    return vault.holds(run.record) && !isReadable(vault.open(run.record));
  }

  /**
   * @param {Json} record
   * @param {string} execution
   * @returns {Json}
   */
  #restore(record, execution) {
    const { codecs, config, freedom } = this.#wiring;
    const decoded = record.ref === undefined ? undefined : codecs.fromRef(record.ref);
    if (decoded) return decoded;
    const isDelegate = [LOOM_PREFIX, OWN_PREFIX].some((prefix) => record.ref?.startsWith(prefix));
    if (isDelegate && freedom.keeps("deniesRotated")) return undefined;
    if (!config.resolver) return record.ref === undefined && identityOf(record.identity);
    const answer = resolve(config.resolver, record);
    return answer && { ...answer, resolvedFor: execution, resolution: freedom.serial() };
  }

  /**
   * @param {Json} record
   * @param {Principal} principal
   */
  #hasRecordedToken(record, { delegation: token }) {
    if (!record.delegation) return true;
    if (!isString(token?.sig)) return false;
    return !this.#wiring.freedom.habits.checksDigest || digestOf(token) === record.delegation.id;
  }
}
