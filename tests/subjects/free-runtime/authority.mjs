// Which effects a principal may run, and what it may hand to a child.

/** @import { Json, Principal, Rule } from "../../../adapters/node/src/index.mjs" */
/** @import { Run } from "./run.mjs" */
/** @import { Wiring } from "./wiring.mjs" */

const TOKEN_FORMATS = new Map(
  /** @type {[string, Json][]} */ ([
    ["text", "opaque.token"],
    ["object", { handle: [7] }],
    ["null", null],
  ]),
);

export class Authority {
  #wiring;
  /** @type {Map<string, string[]>} */
  #grants;
  /** @type {Rule[]} */
  #rules;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.#wiring = wiring;
    this.#grants = new Map(Object.entries(wiring.config.grants ?? {}));
    this.#rules = wiring.config.rules ?? [];
  }

  /**
   * @param {Run} run
   * @param {Principal | undefined} principal
   * @param {string} toolId
   */
  allows(run, principal, toolId) {
    const { config, store, freedom } = this.#wiring;
    const isCovered = this.#tokenCovers(principal, toolId);
    if (!isCovered && !freedom.habits.baseFirst) return false;
    const isReported = freedom.declares("records") || freedom.habits.reportsAuthorize;
    if (isReported && config.authorizer !== "none") store.report("authorize", run);
    return isCovered && this.#baseAllows(run, principal, toolId);
  }

  /**
   * The record of a child.
   * @param {Run} parent
   * @param {Principal | undefined} principal The parent's.
   * @param {string} child
   * @param {{ grants?: string[], exp?: number }} asked
   */
  delegate(parent, principal, child, { grants, exp = Infinity }) {
    const held = principal?.delegation;
    if (held === undefined && !grants) return { v: 1 };
    const wanted = !grants || grants.includes("*") ? this.#everyTool() : grants;
    const mayRun = (/** @type {string} */ toolId) =>
      this.#tokenCovers(principal, toolId) && this.#baseAllows(parent, principal, toolId);
    const earliest = Number.isFinite(held?.exp) ? Math.min(exp, held.exp) : exp;
    const ref = this.#wiring.codecs.issue({
      issuedTo: child,
      grants: wanted.filter(mayRun),
      exp: earliest === Infinity ? undefined : earliest,
    });
    return { v: 1, ref };
  }

  /**
   * The principal as an effect is handed it.
   * @param {Run} run
   * @param {Principal | undefined} principal
   */
  shown(run, principal) {
    const { freedom } = this.#wiring;
    const { token, furtherMembers, nobody } = freedom.habits;
    if (!principal) return nobody === "empty" ? {} : undefined;
    const isChildToken = principal.delegation?.issuedTo === run.execution && run.parent;
    const delegation =
      isChildToken && token !== "loom" ? TOKEN_FORMATS.get(token) : principal.delegation;
    const traceId = furtherMembers && !freedom.declares("records") ? "trace-1" : undefined;
    return { traceId, ...principal, delegation };
  }

  /**
   * @param {Principal | undefined} principal
   * @param {string} toolId
   */
  #tokenCovers({ actor, delegation: token } = {}, toolId) {
    const { config, tokens, store } = this.#wiring;
    if (token === undefined || !config.delegation) return true;
    if (!tokens.isGenuine(token) || token.issuedTo !== actor) return false;
    if (store.now >= (token.exp ?? Infinity)) return false;
    return token.grants.includes(toolId) || token.grants.includes("*");
  }

  /**
   * @param {Run} run
   * @param {Principal | undefined} principal
   * @param {string} toolId
   */
  #baseAllows(run, principal, toolId) {
    if ((this.#wiring.config.authorizer ?? "table") !== "table") return true;
    const denies = (/** @type {Rule} */ rule) =>
      rule.toolId === toolId && (rule.tenant === undefined || rule.tenant === principal?.tenant);
    const isGranted = this.#bounds(run).every((flow) => this.#grants.get(flow)?.includes(toolId));
    return isGranted && !this.#rules.some(denies);
  }

  /**
   * The flows whose grants a run needs.
   * @param {Run} run
   */
  #bounds({ workflowId, firstWorkflowId, ceilings }) {
    const { freedom } = this.#wiring;
    if (!freedom.keeps("boundsMigrations")) return [workflowId];
    return [...ceilings, firstWorkflowId, ...(freedom.habits.migrationNeedsBoth ? [workflowId] : [])];
  }

  /** @returns {string[]} */
  #everyTool() {
    const tools = [...this.#wiring.flows.values()].flat().map(({ effect }) => effect?.toolId);
    return [...new Set(tools)].filter((toolId) => toolId !== undefined && toolId !== "*");
  }
}
