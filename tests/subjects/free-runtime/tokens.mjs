// Loom's tokens and orchestration refs, as in docs/formats.md.

import { createHash, createHmac } from "node:crypto";

import { isAbsentOr, isObject, isString } from "./values.mjs";

/** @import { Json } from "../../../adapters/node/src/index.mjs" */
/** @typedef {{ issuedTo: string, grants: string[], exp?: number }} Claims */

export const LOOM_PREFIX = "loom:orch:v2:";
export const OWN_PREFIX = "free/";

/** @param {Json} token */
export const digestOf = (token) => createHash("sha256").update(token.sig).digest("hex");

/** @param {Json} claims */
const isWellTyped = ({ issuedTo, grants, exp }) =>
  isString(issuedTo) &&
  Array.isArray(grants) &&
  grants.every(isString) &&
  isAbsentOr(exp, Number.isFinite);

/** @param {Claims} claims */
const isAmbiguous = ({ issuedTo, grants }) =>
  issuedTo.includes("\n") || grants.some((grant) => /^$|[,\n]/.test(grant));

export class Tokens {
  /** @type {Map<Json, boolean>} */
  #verdicts = new Map();
  /** @type {Buffer | undefined} */
  #refKey;
  #secret;
  #isLenient;

  /**
   * @param {string} secret
   * @param {boolean} isLenient Whether other spellings of a MAC verify.
   */
  constructor(secret, isLenient) {
    this.#secret = secret;
    this.#isLenient = isLenient;
  }

  /** @param {Claims} claims */
  mint(claims) {
    const token = { ...claims, sig: this.#signature(claims) };
    this.#verdicts.set(token, true);
    return token;
  }

  /** @param {Json} token */
  isGenuine(token) {
    if (!this.#verdicts.has(token)) this.#verdicts.set(token, this.#verify(token));
    return this.#verdicts.get(token);
  }

  /**
   * @param {string} prefix
   * @param {Claims} claims
   */
  toRef(prefix, { issuedTo, grants, exp }) {
    const json = JSON.stringify({ a: issuedTo, g: grants.toSorted(), e: exp });
    const body = Buffer.from(json).toString("base64url");
    return `${prefix}${body}.${this.#refMac(body)}`;
  }

  /** @param {string} ref */
  fromRef(ref) {
    const prefix = [LOOM_PREFIX, OWN_PREFIX].find((each) => ref.startsWith(each));
    const parts = prefix ? ref.slice(prefix.length).split(".") : [];
    if (parts.length !== 2) return undefined;
    const [body, mac] = parts;
    const spelling = this.#isLenient ? Buffer.from(mac, "base64url").toString("base64url") : mac;
    if (spelling !== this.#refMac(body)) return undefined;
    const { a, g, e } = JSON.parse(Buffer.from(body, "base64url").toString());
    const claims = { issuedTo: a, grants: g, exp: e };
    return isWellTyped(claims) ? this.mint(claims) : undefined;
  }

  /** @param {Json} token */
  #verify(token) {
    if (!isObject(token) || !isString(token.sig)) return false;
    if (!isWellTyped(token) || isAmbiguous(token)) return false;
    return (this.#isLenient ? token.sig.toLowerCase() : token.sig) === this.#signature(token);
  }

  /** @param {Claims} claims */
  #signature({ issuedTo, grants, exp }) {
    const text = `${issuedTo}\n${grants.toSorted()}${exp === undefined ? "" : `\nexp=${exp}`}`;
    return createHmac("sha256", this.#secret).update(text).digest("hex");
  }

  /** @param {string} body */
  #refMac(body) {
    this.#refKey ??= createHmac("sha256", this.#secret).update("loom:orch:ref-key:v1").digest();
    return createHmac("sha256", this.#refKey).update(`loom:orch:ref:v1|${body}`).digest("base64url");
  }
}
