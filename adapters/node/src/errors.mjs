// The exceptions by which an adapter answers something other than success.

/** An answer, as opposed to a bug in the adapter or its subject. */
export class AdapterError extends Error {
  name = this.constructor.name;
  /** The error kind in every suite but the runtime. */
  kind = "internal";
  /**
   * The outcome in the runtime suite, where a request that is turned down is no error.
   * @type {string | undefined}
   */
  outcome;
}

export class Conflict extends AdapterError {
  kind = "conflict";
  outcome = "refused";
}

export class Denied extends AdapterError {
  kind = "denied";
  outcome = "denied";
}

export class Refused extends AdapterError {
  kind = "refused";
  outcome = "refused";
}

export class Unavailable extends AdapterError {
  kind = "unavailable";
}

export class NotFound extends AdapterError {
  outcome = "notFound";
}

export class Interrupted extends AdapterError {
  outcome = "interrupted";
}
