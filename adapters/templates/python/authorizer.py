"""A Tenter adapter for an authorizer. Replace the look-ups with calls to yours.

Run it with: tenter certify authorizer -- python adapter.py
"""

import tenter


class Authorizer:
    capabilities = ("wildcard", "rules")

    def configure(self, grants: dict[str, list[str]], rules: list[tenter.Rule] | None) -> None:
        """Replaces the whole policy."""
        self.grants = grants
        self.rules = rules or []

    def authorize(self, workflow_id: str, tool_id: str, principal: tenter.Principal | None) -> bool:
        tenant = (principal or {}).get("tenant")
        for rule in self.rules:
            if rule["toolId"] == tool_id and rule.get("tenant") in (None, tenant):
                return False
        granted = self.grants.get(workflow_id, [])
        return tool_id in granted or "*" in granted


if __name__ == "__main__":
    tenter.serve("authorizer", Authorizer)
