"""From a function's signature to a JSON Schema, and from arguments back to a call."""

import dataclasses
import datetime
import decimal
import enum
import inspect
import types
import typing
import uuid
from collections import abc
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from ._types import Json, Message

_SCALARS: dict[Json, Message] = {
    str: {"type": "string"},
    bytes: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    decimal.Decimal: {"type": "number"},
    bool: {"type": "boolean"},
    type(None): {"type": "null"},
    uuid.UUID: {"type": "string", "format": "uuid"},
    datetime.datetime: {"type": "string", "format": "date-time"},
    datetime.date: {"type": "string", "format": "date"},
}
_PARSERS: dict[Json, Callable[[Json], Json]] = {
    bytes: str.encode,
    decimal.Decimal: lambda number: decimal.Decimal(str(number)),
    uuid.UUID: uuid.UUID,
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
}
_LISTS = (list, set, frozenset, abc.Sequence, abc.Iterable, abc.Collection)
_MAPS = (dict, abc.Mapping)
_UNIONS = (typing.Union, types.UnionType)
_WRAPPERS = (Annotated, typing.Required, typing.NotRequired)


def role(name: str) -> Message:
    """What `Annotated` takes to give a parameter a role: `role("ref:note")`, `role("query")`."""
    return {"x-tenter": name}


class Signature:
    """A function whose first parameter is the tenant, and whose others are its arguments."""

    def __init__(self, function: Callable[..., Json]) -> None:
        self.function = function
        self._hints = typing.get_type_hints(function, include_extras=True)
        self._definitions: Message = {}
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters:
            raise TypeError(f"{function.__name__} must take the tenant as its first parameter")
        self._tenant, *rest = parameters
        named = [one for one in rest if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
        self.schema: Message = {
            "type": "object",
            "properties": {one.name: self._parameter(one) for one in named},
            "required": [one.name for one in named if one.default is one.empty],
            "additionalProperties": any(one.kind is one.VAR_KEYWORD for one in rest),
            "$defs": self._definitions,
        }

    def call(self, tenant: str | None, args: Message) -> Json:
        """Calls it with each value in the type that it is annotated with."""
        typed = {name: _built(self._hints.get(name), value) for name, value in args.items()}
        hint = _bare(self._hints.get(self._tenant.name))
        is_a_number = tenant is not None and int in (hint, *typing.get_args(hint))
        return self.function(int(tenant or 0) if is_a_number else _built(hint, tenant), **typed)

    def _parameter(self, parameter: inspect.Parameter) -> Message:
        by_default = type(parameter.default) if parameter.default is not None else Any
        hint = self._hints.get(
            parameter.name, Any if parameter.default is parameter.empty else by_default
        )
        try:
            return role("auto") | self._schema(hint)
        except TypeError as error:
            raise TypeError(f"{self.function.__name__}, at {parameter.name}: {error}") from None

    def _schema(self, hint: Json) -> Message:
        origin, parts = _taken_apart(hint)
        if origin in _WRAPPERS:
            extras = [extra for extra in parts[1:] if isinstance(extra, dict)]
            return self._schema(parts[0]) | {key: one[key] for one in extras for key in one}
        if origin is Any:
            return {}
        if origin is Literal:
            return {"enum": list(parts)}
        if origin in _UNIONS:
            return {"anyOf": [self._schema(part) for part in parts]}
        if origin in _LISTS or (origin is tuple and parts[1:] in ((), (...,))):
            return {"type": "array", "items": self._schema(parts[0] if parts else Any)}
        if origin is tuple:
            items = [self._schema(part) for part in parts]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}
        if origin in _MAPS:
            return {
                "type": "object",
                "additionalProperties": self._schema(parts[1] if parts else Any),
            }
        return dict(_SCALARS.get(hint) or self._of_class(hint))

    def _of_class(self, hint: Json) -> Message:
        if hasattr(hint, "__supertype__"):
            return self._schema(hint.__supertype__)
        if isinstance(hint, enum.EnumType):
            members: Iterable[enum.Enum] = hint.__members__.values()
            return {"enum": [member.value for member in members]}
        if hasattr(hint, "model_json_schema"):
            schema: Message = hint.model_json_schema()
            self._definitions |= schema.pop("$defs", {})
            return schema
        if not (dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)):
            raise TypeError(
                f"Tenter cannot make a {hint}; take plain values, and build it yourself"
            )
        if hint.__name__ not in self._definitions:
            # The entry comes first, so that a class may hold itself.
            definition = self._definitions[hint.__name__] = {"additionalProperties": False}
            fields = typing.get_type_hints(hint, include_extras=True)
            definition |= {"properties": {name: self._schema(one) for name, one in fields.items()}}
            definition |= {"required": _required(hint)}
        return {"$ref": f"#/$defs/{hint.__name__}"}


def _required(hint: Json) -> Json:
    if typing.is_typeddict(hint):
        return sorted(hint.__required_keys__)
    parameters = inspect.signature(hint).parameters.values()
    return [one.name for one in parameters if one.default is one.empty]


def _taken_apart(hint: Json) -> tuple[Json, tuple[Json, ...]]:
    return typing.get_origin(hint) or hint, typing.get_args(hint)


def _bare(hint: Json) -> Json:
    """Without `Annotated` and its like, and without the `None` of an optional type."""
    origin, parts = _taken_apart(hint)
    others = [part for part in parts if part is not type(None)]
    if origin in _WRAPPERS or (origin in _UNIONS and len(others) == 1):
        return _bare(others[0])
    return getattr(hint, "__supertype__", hint)


def _built(hint: Json, value: Json) -> Json:
    if value is None or hint is None or hint is str or hint is int:
        return value
    hint = _bare(hint)
    origin, parts = _taken_apart(hint)
    if origin in (*_LISTS, tuple) and isinstance(value, list):
        is_uniform = len(parts) == 1 or parts[1:] == (...,)
        items = [_built(parts[0] if is_uniform else None, item) for item in value]
        return origin(items) if origin in (set, frozenset, tuple) else items
    if hasattr(hint, "model_validate"):
        return hint.model_validate(value)
    if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)):
        fields = typing.get_type_hints(hint)
        return hint(**{name: _built(fields.get(name), one) for name, one in value.items()})
    if isinstance(hint, enum.EnumType):
        return hint(value)
    return _PARSERS[origin](value) if origin in _PARSERS else value
