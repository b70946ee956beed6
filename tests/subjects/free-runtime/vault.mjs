// Stands in for encryption: a ciphertext is a handle, which opens for as long as its key lives.

import { identityOf, isObject } from "./values.mjs";

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */
/** @import { Freedom } from "./freedom.mjs" */

const SHREDDED = { $shredded: true };

/** @param {Principal} subject */
const nameOf = ({ tenant, actor }) => JSON.stringify([tenant, actor]);

export class Vault {
  /** @type {Map<string, { subject: string, text: Json }>} */
  #sealed = new Map();
  #freedom;

  /** @param {Freedom} freedom */
  constructor(freedom) {
    this.#freedom = freedom;
  }

  /**
   * The record with its identity encrypted, unless it already is.
   * @param {Json} record
   */
  seal(record) {
    if (!isObject(record?.identity) || this.holds(record)) return record;
    const subject = nameOf(record.identity);
    const identity = identityOf(record.identity, (text) => {
      if (typeof text !== "string") return text;
      const handle = `\u{1F512}${this.#freedom.serial()}`;
      this.#sealed.set(handle, { subject, text });
      return this.#freedom.habits.ciphertext === "text" ? handle : { $sealed: handle };
    });
    return { ...record, identity };
  }

  /** @param {Json} record */
  open(record) {
    if (!this.holds(record)) return record;
    const identity = identityOf(record.identity, (field) => this.#entry(field)?.text ?? field);
    return { ...record, identity };
  }

  /** @param {Json} record */
  holds(record) {
    if (this.#sealed.size === 0 || !isObject(record?.identity)) return false;
    return Object.values(record.identity).some((field) => this.#entry(field));
  }

  /** @param {Principal} subject */
  shred(subject) {
    const name = nameOf(subject);
    for (const entry of this.#sealed.values()) if (entry.subject === name) entry.text = SHREDDED;
  }

  /** @param {Json} field */
  #entry(field) {
    return this.#sealed.get(field?.$sealed ?? field);
  }
}
