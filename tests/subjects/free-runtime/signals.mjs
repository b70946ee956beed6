// What cuts a request short. These are thrown often, so they are not Errors and take no stack.

export class Signal {
  /** @param {string} outcome */
  constructor(outcome) {
    this.outcome = outcome;
  }
}

export const DENIED = new Signal("denied");
export const NOT_FOUND = new Signal("notFound");
export const REFUSED = new Signal("refused");
export const CRASHED = new Signal("interrupted");
export const STORE_FAILED = new Signal("interrupted");
