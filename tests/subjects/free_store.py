"""A correct event store that takes every liberty the protocol allows, and checks Tenter's side."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import light_store
from framing import Json, ReplyError, answer, serve
from freedom import Freedom, argument_parser, is_plain_name, is_plain_value
from journal import Journal
from light_store import LightStore, stream
from promises import check_open, check_operation, promised
from store_promises import (
    NEEDS,
    WRITES,
    check_concurrent,
    check_request,
    events_in,
    names_in,
    values_in,
)

CAPABILITIES = [*light_store.CAPABILITIES, "durable", "shared", "concurrent"]
MAX_EMPTY_PAGES = 2000


@dataclass
class Subscription:
    stream: tuple[str, str]
    inbox: list[Json] = field(default_factory=list)
    ended: bool = False


@dataclass
class Cursor:
    """A position in a listing, and how many empty pages come before it moves."""

    after: bytes
    empty_pages: int


class Space:
    """Everything between one `open` and the next."""

    def __init__(self, freedom: Freedom, capabilities: list[str], journal: Journal) -> None:
        self.freedom = freedom
        self.capabilities = capabilities
        self.journal = journal
        self.store = LightStore()
        self.acknowledged: set[str] = set()
        self.cursors: dict[str, Cursor] = {}
        self.subscriptions: dict[str, Subscription] = {}
        self.used_subscriptions: set[str] = set()

    def handle(self, request: Json) -> Json:
        check_operation(request, NEEDS, self.capabilities)
        match request["op"]:
            case "concurrent":
                reply = self.concurrent(request["requests"])
            case "poll":
                reply = self.poll(self.subscription(request))
            case "unsubscribe":
                self.subscription(request)
                del self.subscriptions[request["subscription"]]
                reply = {}
            case _:
                reply = self.for_tenant(request)
        return self.freedom.dressed(reply)

    def concurrent(self, requests: list[Json]) -> Json:
        check_concurrent(requests)
        order = self.freedom.dice.sample(range(len(requests)), len(requests))
        replies = {index: answer(self.handle, requests[index]) for index in order}
        return {"replies": [replies[index] for index in range(len(requests))]}

    def for_tenant(self, request: Json) -> Json:
        with self.journal.locked() as unseen:
            for write in unseen:
                self.apply(write)
            check_request(request, self.store, self.capabilities)
            self.maybe_refuse(request)
            if request["op"] not in WRITES:
                return self.observe(request)
            self.apply(request)
            self.journal.record(request)
        self.notify(request)
        return {}

    def apply(self, write: Json) -> None:
        self.store.handle(write)
        self.acknowledged.update(names_in(write))

    def maybe_refuse(self, request: Json) -> None:
        """Refuse at whim: a name that is refused once may be accepted later."""
        freedom = self.freedom
        if not (freedom.refuses_writes if request["op"] in WRITES else freedom.refuses_reads):
            return
        new_names = set(names_in(request)) - self.acknowledged
        plain = all(map(is_plain_name, new_names)) and all(map(is_plain_value, values_in(request)))
        if not plain and freedom.sometimes():
            sys.stderr.write(f"refusing {request['op']}\n")
            raise ReplyError("refused", "an unusual name or value")

    def observe(self, request: Json) -> Json:
        if request["op"] == "listPage":
            return self.list_page(request)
        if request["op"] == "subscribe":
            return self.subscribe(request)
        reply = self.store.handle(request)
        if "events" in reply:
            reply["events"] = [self.enriched(event) for event in reply["events"]]
        if "executions" in reply:
            self.freedom.dice.shuffle(reply["executions"])
        if reply.get("snapshot"):
            reply["snapshot"] = self.freedom.dressed(reply["snapshot"])
        return reply

    def enriched(self, event: Json) -> Json:
        added = {"storedBy": "free-store"} if self.freedom.sometimes() else {}
        enriched = {**event, "metadata": added | event.get("metadata", {})}
        if not enriched["metadata"] and self.freedom.sometimes():
            del enriched["metadata"]
        return self.freedom.dressed(enriched)

    def list_page(self, request: Json) -> Json:
        if "cursor" in request:
            promised(request["cursor"] in self.cursors, "a cursor comes back unchanged")
            cursor = self.cursors[request["cursor"]]
        else:
            cursor = Cursor(b"", self.empty_run())
        if cursor.empty_pages:
            cursor.empty_pages -= 1
            same = request["cursor"] if "cursor" in request else self.issue(cursor)
            return {"executions": [], "nextCursor": same}
        rank = self.freedom.digest
        names = self.store.logs[request["tenant"]]
        rest = sorted((name for name in names if rank(name) > cursor.after), key=rank)
        page = rest[: self.freedom.dice.randint(1, request["limit"])]
        if not rest or (page == rest and self.freedom.sometimes()):
            return {"executions": page}
        following = Cursor(rank(page[-1]), self.empty_run())
        return {"executions": page, "nextCursor": self.issue(following)}

    def empty_run(self) -> int:
        # One short of the limit, because the listing's last page may be empty as well.
        if self.freedom.sometimes(0.001):
            return MAX_EMPTY_PAGES - 1
        return self.freedom.dice.choice([0, 0, 0, 1, 3])

    def issue(self, cursor: Cursor) -> str:
        """Name a cursor awkwardly; a space's first is the empty string."""
        text = f' \0"\n\U0001f600{len(self.cursors)} ' if self.cursors else ""
        self.cursors[text] = cursor
        return text

    def subscribe(self, request: Json) -> Json:
        name = request["subscription"]
        promised(name not in self.used_subscriptions, "a subscription is unique in its case")
        self.used_subscriptions.add(name)
        self.subscriptions[name] = Subscription(stream(request))
        return {}

    def subscription(self, request: Json) -> Subscription:
        promised(request["subscription"] in self.subscriptions, "it uses only open subscriptions")
        return self.subscriptions[request["subscription"]]

    def poll(self, subscription: Subscription) -> Json:
        """Deliver late: any part of what is waiting, from the front."""
        waiting = subscription.inbox
        count = self.freedom.dice.randint(0, len(waiting)) if self.freedom.sometimes() else None
        delivered = waiting[:count]
        subscription.inbox = waiting[len(delivered) :]
        return {"events": [self.enriched(event) for event in delivered]}

    def notify(self, write: Json) -> None:
        copied = write["op"] == "copyPrefix"
        tenant, execution = write["tenant"], write["to" if copied else "execution"]
        for subscription in self.subscriptions.values():
            if subscription.ended or subscription.stream != (tenant, execution):
                continue
            subscription.inbox += events_in(write)
            if copied and self.freedom.sometimes():
                subscription.inbox += self.store.logs[tenant][execution]
            if write["op"] == "delete" and self.freedom.sometimes():
                subscription.ended = True
                subscription.inbox.clear()


class FreeStore:
    def __init__(self, freedom: Freedom, capabilities: list[str]) -> None:
        self.freedom = freedom
        self.capabilities = capabilities
        self.space: Space | None = None

    def handle(self, request: Json) -> Json:
        self.freedom.advance(request)
        if request["op"] == "hello":
            return self.freedom.hello(request, "store", self.capabilities)
        if request["op"] == "open":
            return self.open(request)
        if self.space is None:
            raise ReplyError("internal", "Tenter broke its promise that a case begins with open")
        return self.space.handle(request)

    def open(self, request: Json) -> Json:
        check_open(request)
        on_disk = bool({"durable", "shared"} & set(self.capabilities))
        path = Path(request["dir"], f"{request['space']}.sqlite")
        promised(request["fresh"] or (on_disk and path.exists()), "it attaches to a stored space")
        if self.space is not None:
            self.space.journal.close()
        journal = Journal(str(path) if on_disk else ":memory:", fresh=request["fresh"])
        self.space = Space(self.freedom, self.capabilities, journal)
        return self.freedom.dressed({})


if __name__ == "__main__":
    parser = argument_parser(__doc__, CAPABILITIES)
    parser.set_defaults(capabilities=CAPABILITIES)
    arguments = parser.parse_args()
    serve(FreeStore(Freedom(arguments.seed), arguments.capabilities).handle)
