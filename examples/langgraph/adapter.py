"""LangGraph's SqliteStore as an event store, speaking the protocol directly.

An event is an item in the namespace (tenant, execution). Names reach the library as
they come and results return unfiltered, so the verdict is on the library.
"""

import json
import sqlite3
import sys
import traceback
from importlib.metadata import version
from typing import Any

from langgraph.store.base import InvalidNamespaceError
from langgraph.store.sqlite import SqliteStore

LIBRARY = "langgraph-checkpoint-sqlite"
# The library returns a page at a time, and no case comes near this many rows.
EVERYTHING = 1_000_000

Message = dict[str, Any]


class RefusedError(Exception):
    """The adapter does not accept the request."""


class Adapter:
    store: SqliteStore

    def answer(self, request: Message) -> Message:
        if request.get("tenant") == "*":
            raise RefusedError("LangGraph documents '*' as a wildcard in a namespace")
        match request:
            case {"op": "hello", "suite": "store"}:
                about = {"name": LIBRARY, "version": version(LIBRARY)}
                return {"protocol": 1, **about, "capabilities": ["list"]}
            case {"op": "hello"}:
                raise RefusedError("this adapter serves the store suite")
            case {"op": "open"}:
                self.store = SqliteStore(sqlite3.connect(":memory:", isolation_level=None))
                self.store.setup()
                return {}
            case {"op": "append", "tenant": tenant, "execution": execution, "event": event}:
                self.store.put((tenant, execution), str(event["sequence"]), event)
                return {}
            case {"op": "read", "tenant": tenant, "execution": execution, "from": first}:
                items = self.store.search(
                    (tenant, execution), filter={"sequence": {"$gte": first}}, limit=EVERYTHING
                )
                events = [item.value for item in items]
                return {"events": sorted(events, key=lambda event: event["sequence"])}
            case {"op": "list", "tenant": tenant}:
                namespaces = self.store.list_namespaces(prefix=(tenant,), limit=EVERYTHING)
                return {"executions": [namespace[1] for namespace in namespaces]}
        raise ValueError(f"unknown operation {request['op']!r}")


def main() -> None:
    adapter = Adapter()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            reply = {"ok": adapter.answer(request)}
        except (RefusedError, InvalidNamespaceError) as error:
            reply = {"error": {"kind": "refused", "message": str(error)}}
        except Exception as error:
            traceback.print_exc()
            reply = {"error": {"kind": "internal", "message": repr(error)}}
        print(json.dumps({"id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
