"""Cedar as an authorizer: a `permit` for each grant, and a `forbid` for each rule.

Policies are built in Cedar's JSON form, so that no name is ever spliced into policy text.
"""

import json
from importlib.metadata import version

import cedarpy
import tenter
from tenter import Json

ANY = {"op": "All"}


def equals(entity_type: str, name: str) -> Json:
    return {"op": "==", "entity": {"type": entity_type, "id": name}}


def policy(effect: str, **parts: Json) -> Json:
    return {
        "effect": effect,
        "principal": ANY,
        "action": ANY,
        "resource": ANY,
        "conditions": [],
    } | parts


def permits(workflow: str, grant: str) -> list[Json]:
    principal = equals("Workflow", workflow)
    if grant == "*":
        return [policy("permit", principal=principal)]
    return [
        policy("permit", principal=principal, action=equals("Action", grant)),
        policy("permit", principal=principal, resource=equals("Target", grant)),
    ]


def forbid(rule: tenter.Rule) -> Json:
    action = equals("Action", rule["toolId"])
    if "tenant" not in rule:
        return policy("forbid", action=action)
    tenant = {"left": {"Var": "context"}, "attr": "tenant"}
    matches = {"==": {"left": {".": tenant}, "right": {"Value": rule["tenant"]}}}
    # Cedar skips a policy that fails to evaluate, so `has` must guard the attribute.
    conditions = [{"kind": "when", "body": body} for body in ({"has": tenant}, matches)]
    return policy("forbid", action=action, conditions=conditions)


class Cedar:
    name = "cedarpy"
    version = version("cedarpy")
    capabilities = ("wildcard", "resources", "rules")

    def configure(self, grants: dict[str, list[str]], rules: list[tenter.Rule] | None) -> None:
        policies = [forbid(rule) for rule in rules or []]
        for workflow, granted in grants.items():
            for grant in granted:
                policies += permits(workflow, grant)
        named = {f"policy{number}": each for number, each in enumerate(policies)}
        document = {"staticPolicies": named, "templates": {}, "templateLinks": []}
        self.policies = cedarpy.PolicySet.from_json_str(json.dumps(document))

    def authorize(
        self,
        workflow_id: str,
        tool_id: str,
        resource: str | None,
        principal: tenter.Principal | None,
    ) -> bool:
        tenant = (principal or {}).get("tenant")
        target = tool_id if resource is None else f"{tool_id}:{resource}"
        request = {
            "principal": {"type": "Workflow", "id": workflow_id},
            "action": {"type": "Action", "id": tool_id},
            "resource": {"type": "Target", "id": target},
            "context": {} if tenant is None else {"tenant": tenant},
        }
        result = cedarpy.is_authorized(request, self.policies, [])
        if result.diagnostics.errors:
            raise RuntimeError(result.diagnostics.errors)
        return result.allowed


if __name__ == "__main__":
    tenter.serve("authorizer", Cedar)
