"""Casbin's RBAC with domains, where each tenant has its own grants.

With --no-domain, the matcher does not compare the request's domain with the policy row's.
"""

import sys
from importlib.metadata import version
from pathlib import Path

import casbin
import tenter

MODEL = Path(__file__).with_name("domains.conf").read_text()
if "--no-domain" in sys.argv:
    MODEL = MODEL.replace(" && r.dom == p.dom", "")


class CasbinDomains:
    name = "casbin"
    version = version("casbin")
    capabilities = ("tenantGrants",)

    def configure(self, tenant_grants: dict[str, dict[str, list[str]]]) -> None:
        self.enforcer = casbin.Enforcer(casbin.Enforcer.new_model(text=MODEL))
        for tenant, grants in tenant_grants.items():
            for workflow, tools in grants.items():
                # Casbin counts a name as holding itself, so users and roles need distinct names.
                user, role = f"workflow:{workflow}", f"role:{workflow}"
                self.enforcer.add_role_for_user_in_domain(user, role, tenant)
                for tool in tools:
                    self.enforcer.add_policy(role, tenant, tool)

    def authorize(self, workflow_id: str, tool_id: str, principal: tenter.Principal | None) -> bool:
        tenant = (principal or {}).get("tenant")
        if tenant is None:
            return False
        return bool(self.enforcer.enforce(f"workflow:{workflow_id}", tenant, tool_id))


if __name__ == "__main__":
    tenter.serve("authorizer", CasbinDomains)
