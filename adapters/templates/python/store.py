"""A Tenter adapter for an event store. Replace the dictionary with calls to yours.

Run it with: tenter certify store -- python adapter.py
"""

import tenter


class Store:
    capabilities = ("appendOnly",)

    def open(self) -> None:
        """Begins each case, with an empty store."""
        self.tenants: dict[str, dict[str, list[tenter.Event]]] = {}

    def logs(self, tenant: str) -> dict[str, list[tenter.Event]]:
        return self.tenants.setdefault(tenant, {})

    def append(self, tenant: str, execution: str, event: tenter.Event) -> None:
        log = self.logs(tenant).setdefault(execution, [])
        if event["sequence"] < len(log):
            raise tenter.Conflict("the sequence is taken")
        log.append(event)

    def read(self, tenant: str, execution: str, from_: int) -> list[tenter.Event]:
        return self.logs(tenant).get(execution, [])[from_:]

    def list_executions(self, tenant: str) -> list[str]:
        return list(self.logs(tenant))


if __name__ == "__main__":
    tenter.serve("store", Store)
