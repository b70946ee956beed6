"""The values that requests carry. At run time they are plain dictionaries."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Json: TypeAlias = Any
Message: TypeAlias = dict[str, Json]
Suite: TypeAlias = Literal["store", "authorizer", "runtime", "service", "workflow"]


class Event(TypedDict):
    """One entry in an execution's log."""

    id: str
    workflowId: str
    executionId: str
    eventType: str
    sequence: int
    timestamp: int
    payload: Json
    metadata: NotRequired[dict[str, Json]]


class Snapshot(TypedDict):
    """An execution's state at a sequence."""

    id: str
    executionId: str
    workflowId: str
    sequence: int
    state: Json
    createdAt: int


class Principal(TypedDict, total=False):
    """Who acts. A `delegation` that is present is a token, even if it is None."""

    tenant: str
    actor: str
    onBehalfOf: str
    delegation: Json


class Rule(TypedDict):
    """Denies an effect, to one tenant alone if it names one."""

    toolId: str
    tenant: NotRequired[str]


class Answer(TypedDict):
    """What a caller offers to a waiting gate."""

    event: str
    payload: NotRequired[Json]
    credential: NotRequired[Json]


class Fault(TypedDict):
    """A failure to stage at this request's store call number `at`."""

    kind: Literal["crashBefore", "crashAfter", "writeFails", "readFails"]
    at: int
