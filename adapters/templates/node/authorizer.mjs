// A Tenter adapter for an authorizer. Replace the look-ups with calls to yours.
// Run it with: tenter certify authorizer -- node adapter.mjs

import { serve } from "./tenter/index.mjs";

/** @import { Authorizer, Request, Rule } from "./tenter/index.mjs" */

class MyAuthorizer {
  capabilities = ["wildcard", "rules"];
  /** @type {Map<string, string[]>} */
  grants = new Map();
  /** @type {Rule[]} */
  rules = [];

  /** @param {Request<Authorizer, "configure">} request Replaces the whole policy. */
  configure({ grants, rules = [] }) {
    this.grants = new Map(Object.entries(grants));
    this.rules = rules;
  }

  /** @param {Request<Authorizer, "authorize">} request */
  authorize({ workflowId, toolId, principal }) {
    const denied = this.rules.some(
      (rule) => rule.toolId === toolId && [undefined, principal?.tenant].includes(rule.tenant),
    );
    const granted = this.grants.get(workflowId) ?? [];
    return !denied && (granted.includes(toolId) || granted.includes("*"));
  }
}

await serve("authorizer", MyAuthorizer);
