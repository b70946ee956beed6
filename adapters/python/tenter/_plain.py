"""Turns whatever a function returns into JSON, and leaves nothing of it out."""

import dataclasses
import datetime
import decimal
import enum
import math
import pathlib
import uuid
from collections.abc import Iterable, Mapping

from ._types import Json

_AS_TEXT = (
    float,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    decimal.Decimal,
    uuid.UUID,
    pathlib.PurePath,
)


def plain(value: Json, holders: tuple[int, ...] = ()) -> Json:
    """`holders` are the objects that it is inside of. A link back to one of them is null."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, _AS_TEXT):
        return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode("latin-1")
    if id(value) in holders:
        return None
    holders = (*holders, id(value))
    if hasattr(value, "tolist"):
        return plain(value.tolist(), holders)
    if (members := _members(value)) is not None:
        return {str(key): plain(member, holders) for key, member in members.items()}
    if isinstance(value, Iterable):
        return [plain(item, holders) for item in value]
    raise TypeError(f"a {type(value).__name__} has no members to show; return its contents")


def _members(value: Json) -> Mapping[Json, Json] | None:
    if isinstance(value, Mapping):
        return value
    # Peewee keeps a row's columns here.
    if isinstance(columns := getattr(value, "__data__", None), Mapping):
        return columns
    for method in ("_asdict", "model_dump"):
        if hasattr(value, method):
            return dict(getattr(value, method)())
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Iterable):
        return dict(value) if hasattr(value, "keys") and hasattr(value, "__getitem__") else None
    # An ORM's row keeps its bookkeeping under names with an underscore.
    public = {key: one for key, one in getattr(value, "__dict__", {}).items() if key[0] != "_"}
    return public or None
