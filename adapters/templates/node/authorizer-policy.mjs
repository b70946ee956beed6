// A Tenter adapter for a policy with tenants. Replace the look-ups with calls to yours.
// Run it with: tenter certify authorizer -- node adapter.mjs

import { serve } from "./tenter/index.mjs";

/** @import { Authorizer, Request } from "./tenter/index.mjs" */

class MyAuthorizer {
  capabilities = ["tenantGrants"];
  /** @type {Map<string, Map<string, string[]>>} For each tenant, the tools of each workflow. */
  tenants = new Map();

  /** @param {Request<Authorizer, "configure">} request Replaces the whole policy. */
  configure({ tenantGrants = {} }) {
    this.tenants.clear();
    for (const [tenant, grants] of Object.entries(tenantGrants)) {
      this.tenants.set(tenant, new Map(Object.entries(grants)));
    }
  }

  /** @param {Request<Authorizer, "authorize">} request */
  authorize({ workflowId, toolId, principal }) {
    if (principal?.tenant === undefined) return false;
    const granted = this.tenants.get(principal.tenant)?.get(workflowId) ?? [];
    return granted.includes(toolId);
  }
}

await serve("authorizer", MyAuthorizer);
