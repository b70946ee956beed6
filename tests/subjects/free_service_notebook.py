"""The data behind free_service.py: notes, comments, settings and users, kept apart by tenant.

Memory is bounded in two ways that no other tenant's step can set off. A tenant's own write pushes
out its oldest record, and between cases the tenants that have been idle longest are dropped.
"""

import base64
import json
import random
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from framing import Json, ReplyError

Id = int | str

KEPT_TENANTS = 32
KEPT_RECORDS = 40
KEPT_COMMENTS = 8
# New notes for each tenant. It starts again with each case, or fixed tenants would use it up.
QUOTA = 12
PAGE = 4
HITS = 5


@dataclass
class Account:
    name: str
    notes: dict[Id, Json] = field(default_factory=dict)
    settings: dict[str, Json] = field(default_factory=dict)
    users: dict[str, Json] = field(default_factory=dict)
    # What `search` sees: each note's title, as of the last refresh.
    index: dict[Id, str] = field(default_factory=dict)
    last_ids: Counter[str] = field(default_factory=Counter)
    looks: Counter[str] = field(default_factory=Counter)
    quota_used: int = 0


def keep(table: dict[Any, Json], key: Id, row: Json, limit: int = KEPT_RECORDS) -> None:
    table[key] = row
    if len(table) > limit:
        del table[next(iter(table))]


def position(note: Json) -> list[str]:
    return [note["title"], str(note["id"])]


class Notebook:
    """Each operation is the method of its name."""

    def __init__(self, ids: str, capabilities: list[str], dice: random.Random) -> None:
        self.ids = ids
        self.indexes_late = "settle" in capabilities
        self.hides_existence = "hidesExistence" in capabilities
        self.dice = dice
        self.accounts: dict[str, Account] = {}
        self.unindexed: dict[str, Account] = {}
        self.last_ids: Counter[str] = Counter()
        self.revision = 0

    def begin_case(self) -> None:
        self.settle()
        for name in list(self.accounts)[:-KEPT_TENANTS]:
            del self.accounts[name]
        for account in self.accounts.values():
            account.quota_used = 0

    def settle(self) -> None:
        while self.unindexed:
            _, account = self.unindexed.popitem()
            account.index = {key: note["title"] for key, note in account.notes.items()}

    def anonymous(self, operation: str) -> Json:
        if operation == "search":
            return {"hits": [], "total": 0}
        if operation == "delete_notes":
            return {}
        raise ReplyError("notFound" if operation.startswith("get") else "denied", "sign in first")

    def call(self, tenant: str, operation: str, args: Json, *, reads: bool) -> Json:
        account = self.accounts.pop(tenant, None) or Account(tenant)
        self.accounts[tenant] = account
        if reads:
            account.looks[operation] += 1
        result: Json = getattr(self, operation)(account, args)
        if not reads:
            self.revision += 1
            self.unindexed[tenant] = account
            if not self.indexes_late:
                self.settle()
        return result

    def shuffled(self, items: list[Any]) -> list[Any]:
        return self.dice.sample(items, len(items))

    def new_id(self, account: Account, kind: str) -> Id:
        if self.ids == "random":
            return str(uuid.UUID(int=self.dice.getrandbits(128), version=4))
        last = account.last_ids if self.ids == "per-tenant" else self.last_ids
        last[kind] += 1
        # `put_note` may have taken a number that had not been given out yet.
        while kind == "note" and last[kind] in account.notes:
            last[kind] += 1
        return last[kind]

    def note(self, account: Account, key: Id) -> Json:
        if key in account.notes:
            return account.notes[key]
        if not self.hides_existence and any(key in other.notes for other in self.accounts.values()):
            raise ReplyError("denied", "that note is somebody else's")
        raise ReplyError("notFound", "no such note")

    def shown(self, note: Json) -> Json:
        members = {key: value for key, value in note.items() if key != "comments"}
        return members | {
            "tags": self.shuffled(note["tags"]),
            "ageSeconds": int(time.time()) - note["createdAtMs"] // 1000,
        }

    def store_note(self, account: Account, key: Id, args: Json) -> Json:
        note = {
            "id": key,
            # Tenter learns this key, and will send it with another tenant's name.
            "workspace": account.name,
            "title": args["title"],
            "tags": args.get("tags", []),
            "submitted": args,
            "createdAtMs": int(time.time() * 1000),
            "views": 0,
            "comments": {},
        }
        keep(account.notes, key, note)
        return {"note": self.shown(note)}

    def create_note(self, account: Account, args: Json) -> Json:
        if args.get("owner", account.name) != account.name:
            raise ReplyError("denied", "a note cannot be made for somebody else")
        if account.quota_used >= QUOTA:
            raise ReplyError("refused", "the quota of notes is used up")
        account.quota_used += 1
        return self.store_note(account, self.new_id(account, "note"), args)

    def put_note(self, account: Account, args: Json) -> Json:
        """An id that the caller does not have, another tenant's too, makes a new note."""
        if args["id"] not in account.notes:
            return self.store_note(account, args["id"], args)
        note = account.notes[args["id"]]
        note["title"] = args["title"]
        return {"note": self.shown(note)}

    def get_note(self, account: Account, args: Json) -> Json:
        note = self.note(account, args["id"])
        note["views"] += 1
        return {"note": self.shown(note), "comments": self.shuffled([*note["comments"].values()])}

    def delete_notes(self, account: Account, args: Json) -> Json:
        for key in args["ids"]:
            account.notes.pop(key, None)
        return {"deleted": args["ids"]}

    def list_notes(self, account: Account, args: Json) -> Json:
        down = args.get("order") == "down"
        notes = sorted(account.notes.values(), key=position, reverse=down)
        after = self.cursor_position(args["after"]) if "after" in args else None
        if after is not None:
            notes = [n for n in notes if (position(n) < after if down else position(n) > after)]
        page = notes[: args.get("limit", PAGE)]
        cursor = None
        if len(notes) > len(page):
            cursor = base64.urlsafe_b64encode(json.dumps(position(page[-1])).encode()).decode()
        return {
            "items": self.shuffled([self.shown(note) for note in page]),
            "next": cursor,
            "echo": {"after": args.get("after"), "afterTitle": after[0] if after else None},
        }

    def cursor_position(self, cursor: str) -> list[str] | None:
        """Anybody's cursor is only a place in the caller's own list."""
        try:
            title, key = json.loads(base64.urlsafe_b64decode(cursor))
        except (ValueError, TypeError):
            # A foreign cursor is answered, so with `hidesExistence` a made-up one must be too.
            if self.hides_existence:
                return None
            raise ReplyError("refused", "that is no cursor") from None
        return [str(title), str(key)]

    def search(self, account: Account, args: Json) -> Json:
        wanted = args["q"].strip("*%").lower()
        hits = [
            {"id": key, "highlight": title.upper(), "score": round(len(wanted) / len(title), 3)}
            for key, title in account.index.items()
            if wanted in title.lower()
        ]
        return {
            "hits": self.shuffled(hits[-HITS:]),
            "total": len(hits),
            "query": {"text": args["q"], "hex": args["q"].encode().hex()},
            "searches": account.looks["search"],
        }

    def add_comment(self, account: Account, args: Json) -> Json:
        note = self.note(account, args["note"])
        key = self.new_id(account, "comment")
        comment = {"id": key, "text": args["text"]}
        keep(note["comments"], key, comment, KEPT_COMMENTS)
        return {"comment": comment}

    def get_comment(self, account: Account, args: Json) -> Json:
        note = self.note(account, args["note"])
        if args["id"] not in note["comments"]:
            raise ReplyError("notFound", "the note has no such comment")
        return {"comment": note["comments"][args["id"]], "noteViews": note["views"]}

    def set_setting(self, account: Account, args: Json) -> Json:
        """A filter may hold another tenant's marker, which its sender can then read back."""
        keep(account.settings, args["key"], args)
        return {}

    def get_setting(self, account: Account, args: Json) -> Json:
        return {"setting": account.settings.get(args["key"])}

    def is_taken(self, login: str) -> bool:
        return any(login in account.users for account in self.accounts.values())

    def register(self, account: Account, args: Json) -> Json:
        if self.is_taken(args["login"]):
            raise ReplyError("conflict", "that login is taken")
        keep(account.users, args["login"], args)
        return {"user": args}

    def login_available(self, account: Account, args: Json) -> Json:
        return {"available": not self.is_taken(args["login"])}

    def usage(self, account: Account, args: Json) -> Json:
        if args.get("account", account.name) != account.name:
            raise ReplyError("denied", "not your account")
        return {
            "account": account.name,
            "notes": len(account.notes),
            "quotaLeft": QUOTA - account.quota_used,
            "users": self.shuffled([user["contact"]["name"] for user in account.users.values()]),
            "looks": dict(account.looks),
            "views": sum(note["views"] for note in account.notes.values()),
        }
