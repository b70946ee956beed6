// Seeded choices among the behaviours that the protocol permits.

const EITHER = [false, true];

/** A value that is listed twice is drawn twice as often. */
const CHOICES = {
  batches: ["whole", "single", "split"],
  otherEvents: EITHER,
  snapshots: EITHER,
  afterStoreFailure: ["stop", "retry", "skip"],
  order: ["oldest", "newest", "random"],
  recoveryFiresTimers: EITHER,
  advanceFiresNewTimers: EITHER,
  passesInputOn: EITHER,
  lag: ["none", "full", "random"],
  namedLevel: ["first", "random"],
  budgetFirst: EITHER,
  metering: ["event", "inStep"],
  // A refusal leaves the rest of a case with little to do, so these are rare.
  unusualNames: ["accept", "accept", "accept", "accept", "accept", "starts", "all", "store"],
  anyReason: EITHER,
  journalsDenials: EITHER,
  unreadOwnerIsUnknown: EITHER,
  forgetsTokens: [false, false, true],
  token: ["loom", "text", "object", "null"],
  furtherMembers: EITHER,
  omitsEmpty: EITHER,
  reportsAuthorize: EITHER,
  lateDelivery: EITHER,
  nobody: ["absent", "empty"],
  baseFirst: EITHER,
  lenientMacs: EITHER,
  checksDigest: EITHER,
  triesResolverAtStart: EITHER,
  ciphertext: ["text", "object"],
  tombstones: EITHER,
  refusesShredded: EITHER,
  refusesIdleDispatch: EITHER,
  tellsNamelessOwner: EITHER,
  forkAwaits: ["ownChild", "originalChild"],
  successorKeepsParent: EITHER,
  migrationNeedsBoth: EITHER,
  refusesColons: [false, false, false, true],
  // The rules of `hardened`, which a runtime may keep without declaring it.
  boundsMigrations: EITHER,
  stopsAtApprovals: EITHER,
  splitsBudgets: EITHER,
  deniesRotated: EITHER,
  awaitsChains: EITHER,
};

/** @typedef {{ [Name in keyof typeof CHOICES]: (typeof CHOICES)[Name][number] }} Habits */

/**
 * @param {string[]} pins Each is `FREEDOM=VALUE`.
 * @returns {Partial<Habits>}
 */
export function parsePins(pins) {
  const known = Object.entries(CHOICES).flatMap(([name, values]) =>
    values.map((value) => ({ text: `${name}=${value}`, entry: [name, value] })),
  );
  const entries = pins.map((pin) => {
    const match = known.find(({ text }) => text === pin);
    if (!match) throw new Error(`there is no freedom ${pin}`);
    return match.entry;
  });
  return Object.fromEntries(entries);
}

/** The habits of one case, and the dice for what it decides anew each time. */
export class Freedom {
  #state = 0x811c9dc5;
  #serial = 0;
  #capabilities;

  /**
   * @param {string} seed
   * @param {Partial<Habits>} pins
   * @param {Set<string>} capabilities
   */
  constructor(seed, pins, capabilities) {
    this.#capabilities = capabilities;
    for (let index = 0; index < seed.length; index++) {
      this.#state = Math.imul(this.#state ^ seed.charCodeAt(index), 0x01000193);
    }
    /** @type {Record<string, unknown>} */
    const drawn = {};
    for (const [name, values] of Object.entries(CHOICES)) drawn[name] = this.pick([...values]);
    this.habits = /** @type {Habits} */ ({ ...drawn, ...pins });
  }

  /** @param {string} capability */
  declares(capability) {
    return this.#capabilities.has(capability);
  }

  /** @param {keyof Habits} rule */
  keeps(rule) {
    return this.declares("hardened") || Boolean(this.habits[rule]);
  }

  /** A number that the case has not had before. */
  serial() {
    return this.#serial++;
  }

  /**
   * A whole number from 0 up to, but short of, `bound`. The generator is Mulberry32.
   * @param {number} bound
   */
  below(bound) {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * bound);
  }

  /** @param {number} times */
  oneIn(times) {
    return this.below(times) === 0;
  }

  /**
   * @template T
   * @param {readonly T[]} values
   */
  pick(values) {
    return values[this.below(values.length)];
  }
}
