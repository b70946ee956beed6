"""A plain, correct in-memory event store: the benchmarks' light Python adapter."""

from collections import defaultdict

from framing import Handler, Json, ReplyError, hello, serve

CAPABILITIES = [
    "appendOnly",
    "batch",
    "list",
    "paging",
    "subscribe",
    "copy",
    "delete",
    "truncate",
    "snapshots",
]


class LightStore:
    def __init__(self) -> None:
        self.logs: defaultdict[str, dict[str, list[Json]]] = defaultdict(dict)
        self.snapshots: defaultdict[tuple[str, str], dict[int, Json]] = defaultdict(dict)
        self.subscriptions: dict[str, tuple[tuple[str, str], list[Json]]] = {}
        self.handlers: dict[str, Handler] = {
            "hello": lambda request: hello(request, "store", "light-store", CAPABILITIES),
            "open": self.open,
            "append": lambda request: self.write(request, [request["event"]]),
            "appendBatch": lambda request: self.write(request, request["events"]),
            "read": self.read,
            "list": lambda request: {"executions": list(self.logs[request["tenant"]])},
            "listPage": self.list_page,
            "subscribe": self.subscribe,
            "poll": self.poll,
            "unsubscribe": self.unsubscribe,
            "copyPrefix": self.copy_prefix,
            "delete": self.delete,
            "truncate": self.truncate,
            "saveSnapshot": self.save_snapshot,
            "loadSnapshot": self.load_snapshot,
        }

    def handle(self, request: Json) -> Json:
        return self.handlers[request["op"]](request)

    def open(self, _request: Json) -> Json:
        self.logs.clear()
        self.snapshots.clear()
        self.subscriptions.clear()
        return {}

    def write(self, request: Json, events: list[Json]) -> Json:
        log = self.logs[request["tenant"]].setdefault(request["execution"], [])
        if log and events[0]["sequence"] <= log[-1]["sequence"]:
            raise ReplyError("conflict", "the sequence is taken")
        log.extend(events)
        for watched, inbox in self.subscriptions.values():
            if watched == stream(request):
                inbox.extend(events)
        return {}

    def read(self, request: Json) -> Json:
        log = self.logs[request["tenant"]].get(request["execution"], [])
        return {"events": [event for event in log if event["sequence"] >= request["from"]]}

    def list_page(self, request: Json) -> Json:
        start, limit = request.get("cursor", ""), request["limit"]
        rest = sorted(name for name in self.logs[request["tenant"]] if name >= start)
        if len(rest) <= limit:
            return {"executions": rest}
        return {"executions": rest[:limit], "nextCursor": rest[limit]}

    def subscribe(self, request: Json) -> Json:
        self.subscriptions[request["subscription"]] = (stream(request), [])
        return {}

    def poll(self, request: Json) -> Json:
        watched, inbox = self.subscriptions[request["subscription"]]
        self.subscriptions[request["subscription"]] = (watched, [])
        return {"events": inbox}

    def unsubscribe(self, request: Json) -> Json:
        del self.subscriptions[request["subscription"]]
        return {}

    def copy_prefix(self, request: Json) -> Json:
        logs, target = self.logs[request["tenant"]], request["to"]
        logs[target] = [
            {
                **event,
                "id": f"{target}-{event['sequence']}",
                "executionId": target,
                "metadata": event.get("metadata", {}) | request["metadata"],
            }
            for event in logs[request["from"]]
            if event["sequence"] <= request["through"]
        ]
        return {}

    def delete(self, request: Json) -> Json:
        self.logs[request["tenant"]].pop(request["execution"], None)
        self.snapshots.pop(stream(request), None)
        return {}

    def truncate(self, request: Json) -> Json:
        log = self.logs[request["tenant"]][request["execution"]]
        log[1:] = [event for event in log[1:] if event["sequence"] > request["through"]]
        return {}

    def save_snapshot(self, request: Json) -> Json:
        self.snapshots[stream(request)][request["snapshot"]["sequence"]] = request["snapshot"]
        return {}

    def load_snapshot(self, request: Json) -> Json:
        saved = self.snapshots[stream(request)]
        return {"snapshot": saved[max(saved)] if saved else None}


def stream(request: Json) -> tuple[str, str]:
    return request["tenant"], request["execution"]


if __name__ == "__main__":
    serve(LightStore().handle)
