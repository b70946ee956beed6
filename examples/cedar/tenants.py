"""Cedar with tenants: a `permit` for each grant, on the condition that the tenant is its own.

With --no-tenant, the policies lack that condition.
"""

import json
import sys
from importlib.metadata import version

import cedarpy
import tenter
from tenter import Json

HAS_CONDITION = "--no-tenant" not in sys.argv


def permit(tenant: str, workflow: str, tool: str) -> Json:
    """In Cedar's JSON form, so that no name is ever spliced into policy text."""
    attribute = {"left": {"Var": "context"}, "attr": "tenant"}
    matches = {"==": {"left": {".": attribute}, "right": {"Value": tenant}}}
    conditions = [{"kind": "when", "body": body} for body in ({"has": attribute}, matches)]
    return {
        "effect": "permit",
        "principal": {"op": "==", "entity": {"type": "Workflow", "id": workflow}},
        "action": {"op": "==", "entity": {"type": "Action", "id": tool}},
        "resource": {"op": "All"},
        "conditions": conditions if HAS_CONDITION else [],
    }


class CedarTenants:
    name = "cedarpy"
    version = version("cedarpy")
    capabilities = ("tenantGrants",)

    def configure(self, tenant_grants: dict[str, dict[str, list[str]]]) -> None:
        policies = [
            permit(tenant, workflow, tool)
            for tenant, grants in tenant_grants.items()
            for workflow, tools in grants.items()
            for tool in tools
        ]
        named = {f"policy{number}": each for number, each in enumerate(policies)}
        document = {"staticPolicies": named, "templates": {}, "templateLinks": []}
        self.policies = cedarpy.PolicySet.from_json_str(json.dumps(document))

    def authorize(self, workflow_id: str, tool_id: str, principal: tenter.Principal | None) -> bool:
        tenant = (principal or {}).get("tenant")
        request = {
            "principal": {"type": "Workflow", "id": workflow_id},
            "action": {"type": "Action", "id": tool_id},
            "resource": {"type": "Tool", "id": tool_id},
            "context": {} if tenant is None else {"tenant": tenant},
        }
        result = cedarpy.is_authorized(request, self.policies, [])
        if result.diagnostics.errors:
            raise RuntimeError(result.diagnostics.errors)
        return result.allowed


if __name__ == "__main__":
    tenter.serve("authorizer", CedarTenants)
