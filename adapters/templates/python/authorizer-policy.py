"""A Tenter adapter for a policy with tenants. Replace the look-ups with calls to yours.

Run it with: tenter certify authorizer -- python adapter.py
"""

import tenter


class Authorizer:
    capabilities = ("tenantGrants",)

    def configure(self, tenant_grants: dict[str, dict[str, list[str]]]) -> None:
        """Replaces the whole policy: for each tenant, the tools of each workflow."""
        self.tenants = tenant_grants

    def authorize(self, workflow_id: str, tool_id: str, principal: tenter.Principal | None) -> bool:
        tenant = (principal or {}).get("tenant")
        if tenant is None:
            return False
        return tool_id in self.tenants.get(tenant, {}).get(workflow_id, [])


if __name__ == "__main__":
    tenter.serve("authorizer", Authorizer)
