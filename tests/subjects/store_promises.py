"""What docs/protocol.md promises a store about the requests that it gets."""

from framing import Json
from light_store import LightStore, stream
from promises import check_names, check_value, promised

NEEDS = {
    "append": None,
    "read": None,
    "appendBatch": "batch",
    "list": "list",
    "listPage": "paging",
    "subscribe": "subscribe",
    "poll": "subscribe",
    "unsubscribe": "subscribe",
    "copyPrefix": "copy",
    "delete": "delete",
    "truncate": "truncate",
    "saveSnapshot": "snapshots",
    "loadSnapshot": "snapshots",
    "concurrent": "concurrent",
}
WRITES = {"append", "appendBatch", "copyPrefix", "delete", "truncate", "saveSnapshot"}
CONCURRENT = WRITES | {"read", "list", "loadSnapshot"}
ENVELOPE = {"id", "workflowId", "executionId", "eventType", "sequence", "timestamp", "payload"}
SNAPSHOT = {"id", "executionId", "workflowId", "sequence", "state", "createdAt"}


def names_in(request: Json) -> list[str]:
    fields = ["tenant", "from", "to"] if request["op"] == "copyPrefix" else ["tenant", "execution"]
    return [request[field] for field in fields if field in request]


def events_in(request: Json) -> list[Json]:
    return [request["event"]] if "event" in request else list(request.get("events", []))


def values_in(request: Json) -> list[object]:
    holders = [request, request.get("snapshot", {}), *events_in(request)]
    fields = ["payload", "metadata", "state"]
    return [holder[field] for holder in holders for field in fields if field in holder]


def check_concurrent(requests: list[Json]) -> None:
    promised(all(each["op"] in CONCURRENT for each in requests), "only listed operations overlap")
    promised(all("id" not in each for each in requests), "concurrent requests have no id")
    tenants = {each["tenant"] for each in requests}
    promised(len(tenants) == len(requests), "concurrent requests differ in tenant")


def check_request(request: Json, store: LightStore, declared: list[str]) -> None:
    """Check a request that has a tenant against what is stored."""
    check_names(names_in(request))
    for value in values_in(request):
        check_value(value)

    def sequences(field: str) -> list[int]:
        log = store.logs[request["tenant"]].get(request[field], [])
        return [event["sequence"] for event in log]

    match request["op"]:
        case "append" | "appendBatch":
            check_append(request, max(sequences("execution"), default=-1) + 1, declared)
        case "listPage":
            promised(request["limit"] >= 1, "a limit is at least 1")
        case "copyPrefix":
            promised(request["through"] in sequences("from"), "a copy's source has `through`")
            promised(not sequences("to"), "a copy's target is empty")
        case "truncate":
            last = max(sequences("execution"), default=-1)
            promised(0 <= request["through"] < last, "truncation stops below the last sequence")
        case "saveSnapshot":
            snapshot = request["snapshot"]
            promised(snapshot.keys() >= SNAPSHOT, "a snapshot is whole")
            promised(snapshot["sequence"] in sequences("execution"), "a snapshot's event exists")
            taken = store.snapshots[stream(request)]
            promised(snapshot["sequence"] not in taken, "a sequence gets one snapshot")


def check_append(request: Json, next_sequence: int, declared: list[str]) -> None:
    events = events_in(request)
    promised(events, "a batch is not empty")
    for offset, event in enumerate(events):
        promised(event.keys() >= ENVELOPE, "an envelope is whole")
        promised(isinstance(event.get("metadata", {}), dict), "metadata is an object")
        promised(event["executionId"] == request["execution"], "executionId equals execution")
        promised(event["sequence"] == events[0]["sequence"] + offset, "a batch is consecutive")
    first = events[0]["sequence"]
    promised(0 <= first <= next_sequence, "appends leave no gaps")
    promised(first == next_sequence or "appendOnly" in declared, "a taken one needs appendOnly")
