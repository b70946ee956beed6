"""What docs/protocol.md promises an adapter in every suite.

A broken promise is answered with `internal`, so Tenter reports its own mistake with a saved case.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from framing import Json, ReplyError

MAX_NAME_BYTES = 1024
MAX_DEPTH = 64
MAX_INTEGER = 2**53 - 1


def promised(condition: object, promise: str) -> None:
    if not condition:
        raise ReplyError("internal", f"Tenter broke its promise that {promise}")


def children(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, children(value)), default=0)


def has_only_safe_integers(value: object) -> bool:
    if isinstance(value, int | float):
        return isinstance(value, int) and abs(value) <= MAX_INTEGER
    return all(map(has_only_safe_integers, children(value)))


def check_value(value: object) -> None:
    promised(depth(value) <= MAX_DEPTH, "values nest at most 64 deep")
    promised(has_only_safe_integers(value), "numbers are safe integers")


def check_names(names: list[str]) -> None:
    promised(all(isinstance(name, str) for name in names), "names are strings")
    promised(all(len(name.encode()) <= MAX_NAME_BYTES for name in names), "names fit 1,024 bytes")


def check_open(request: Json) -> None:
    promised(re.fullmatch(r"[a-z][a-z0-9_]{0,31}", request["space"]), "a space is an identifier")
    promised(Path(request["dir"]).is_dir(), "dir exists")


def check_operation(request: Json, needs: dict[str, str | None], declared: list[str]) -> None:
    """`needs` maps each of the suite's operations to its capability, if it has one."""
    operation = request["op"]
    promised(operation in needs, f"it sends only the suite's operations, not {operation}")
    promised(needs[operation] in [None, *declared], f"{operation} needs its capability")
    nulls = [field for field, value in request.items() if value is None and field != "token"]
    promised(not nulls, f"optional fields are left out, not null: {nulls}")
