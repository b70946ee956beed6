"""Matches an adapter class against its suite, so that mistakes surface at start-up."""

import inspect
import keyword
import re
from collections.abc import Callable

from ._suites import SUITES, Operation
from ._types import Json, Message, Suite

Handler = Callable[[Message], Json]


def is_async(adapter_class: type) -> bool:
    """Whether the class needs an event loop."""
    return bool(inspect.getmembers(adapter_class, inspect.iscoroutinefunction))


def handlers(suite: Suite, adapter: object) -> dict[str, Handler]:
    """For each operation that the adapter has, a function from request to result."""
    operations = SUITES[suite].operations
    found = {
        name: _bind(getattr(adapter, operation.method), operation)
        for name, operation in operations.items()
        if callable(getattr(adapter, operation.method, None))
    }
    if suite == "authorizer":
        # `configure` follows every `open` and replaces everything, so there is no need for both.
        found.setdefault("open", lambda _request: None)
    return found


def capabilities(suite: Suite, adapter: object, present: set[str]) -> list[str]:
    """What the operations in `present` imply, and what the adapter declares."""
    definition = SUITES[suite]
    implied = {definition.operations[name].capability for name in present}
    known = {operation.capability for operation in definition.operations.values()}
    declared = set(getattr(adapter, "capabilities", ()))
    if unknown := declared - known - set(definition.flags.split()):
        raise TypeError(
            f"the {suite} suite has no capability {', '.join(map(repr, sorted(unknown)))}; "
            f"those to declare are {definition.flags.replace(' ', ', ')}"
        )
    claimed = implied | declared
    for name, operation in definition.operations.items():
        if name not in present and operation.capability in {None, *claimed}:
            needer = f"{operation.capability} capability" if operation.capability else "suite"
            raise TypeError(
                f"{type(adapter).__name__} lacks the method {operation.method}, "
                f"which the {needer} needs"
            )
    if suite == "store" and is_async(type(adapter)):
        claimed.add("concurrent")
    return sorted(name for name in claimed if name is not None)


def _bind(method: Callable[..., Json], operation: Operation) -> Handler:
    offered = {_parameter_name(field): field for field in operation.fields.split()}
    wanted: dict[str, str] = {}
    defaults: dict[str, Json] = {}
    for name, parameter in inspect.signature(method).parameters.items():
        has_default = parameter.default is not parameter.empty
        if parameter.kind is parameter.VAR_KEYWORD:
            wanted |= offered
        elif name in offered:
            wanted[name] = offered[name]
            defaults[name] = parameter.default if has_default else None
        elif not has_default and parameter.kind is not parameter.VAR_POSITIONAL:
            raise TypeError(
                f"{operation.method} has the parameter {name}, "
                f"but its request offers only {', '.join(offered)}"
            )
    plan = [(name, field, defaults.get(name)) for name, field in wanted.items()]
    return lambda request: method(
        **{name: request.get(field, default) for name, field, default in plan}
    )


def _parameter_name(field: str) -> str:
    name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", field)
    return f"{name}_" if keyword.iskeyword(name) else name
