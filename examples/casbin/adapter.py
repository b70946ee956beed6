"""Casbin as an authorizer, with a domain for each tenant."""

from importlib.metadata import version
from pathlib import Path

import casbin
import tenter

MODEL = Path(__file__).with_name("model.conf")


class Casbin:
    name = "casbin"
    version = version("casbin")
    capabilities = ("wildcard", "rules")

    def configure(self, grants: dict[str, list[str]], rules: list[tenter.Rule] | None) -> None:
        self.enforcer = casbin.Enforcer(str(MODEL))
        for workflow, tools in grants.items():
            for tool in tools:
                self.enforcer.add_policy(workflow, tool, "allow")
        for number, rule in enumerate(rules or []):
            role = "caller"
            if "tenant" in rule:
                role = f"barred-{number}"
                self.enforcer.add_role_for_user_in_domain("caller", role, rule["tenant"])
            self.enforcer.add_policy(role, rule["toolId"], "deny")

    def authorize(self, workflow_id: str, tool_id: str, principal: tenter.Principal | None) -> bool:
        domain = (principal or {}).get("tenant")
        return bool(self.enforcer.enforce(workflow_id, domain, tool_id))


if __name__ == "__main__":
    tenter.serve("authorizer", Casbin)
