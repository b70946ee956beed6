// The lifecycle authorizer, and the owners that it is told about.

import { identityOf } from "./values.mjs";

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */
/** @import { Run } from "./run.mjs" */
/** @import { Wiring } from "./wiring.mjs" */
/** @typedef {{ owner?: Principal, parentOwner?: Principal }} Owners */
/** @typedef {{ tenant?: string, execution: string, caller?: Principal, workflowId?: string }} Call */

const MAX_HOPS = 8;

/** @param {Principal} [owner] */
const counts = (owner) => owner?.tenant !== undefined || owner?.actor !== undefined;

/**
 * The lifecycle policy of docs/formats.md.
 * @param {Json} policy
 * @param {string} action
 * @param {Principal | undefined} caller
 * @param {Owners} owners
 */
function permits(policy, action, caller, { owner, parentOwner }) {
  const isActAs = action === "actAsOwner";
  const scope = policy.scopes?.[action] ?? (isActAs ? "deny" : "tenant");
  if (!caller?.actor || scope === "deny") return false;
  if (action === "start" || scope === "any") return true;
  const candidates = (isActAs ? [owner] : [owner, parentOwner]).filter(counts);
  if (candidates.length === 0) return policy.unknownOwner === "allow";
  return candidates.some(
    (each) => each?.tenant === caller.tenant && (scope === "tenant" || each?.actor === caller.actor),
  );
}

export class Access {
  #wiring;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.#wiring = wiring;
  }

  /**
   * @param {string} action
   * @param {Call} call
   * @param {Run} [run] Absent for a start, and for an execution that is missing or unreadable.
   */
  allows(action, call, run) {
    const { access, requirePrincipal, ownerFallback } = this.#wiring.config;
    if (!call.caller) return !requirePrincipal;
    if (!access) return true;
    const owners = run ? this.#owners(run) : {};
    const { caller: principal, workflowId } = call;
    this.#wiring.store.report("access", call, { action, principal, workflowId, ...owners });
    const isKnown = counts(owners.owner) || owners.parentOwner;
    return permits(access, action, call.caller, isKnown ? owners : { owner: ownerFallback });
  }

  /**
   * @param {Run} run
   * @returns {Owners}
   */
  #owners(run) {
    const { principal, isLost } = this.#wiring.principals.rehydrate(run);
    if (isLost) return {};
    const isTold = counts(principal) || this.#wiring.freedom.habits.tellsNamelessOwner;
    const owner = isTold ? identityOf(principal) : undefined;
    return { owner, parentOwner: this.#ancestralOwner(run) };
  }

  /** @param {Run} run */
  #ancestralOwner({ tenant, parent }) {
    const { store, principals } = this.#wiring;
    for (let hop = 0; hop < MAX_HOPS && parent !== undefined; hop++) {
      const ancestor = store.find(tenant, parent);
      if (!ancestor) return undefined;
      const { principal, isLost } = principals.rehydrate(ancestor);
      if (isLost) return undefined;
      if (counts(principal)) return identityOf(principal);
      parent = ancestor.parent;
    }
    return undefined;
  }
}
