"""The exceptions by which an adapter answers something other than success."""

from typing import ClassVar


class AdapterError(Exception):
    """An answer, as opposed to a bug in the adapter or its subject."""

    # The error kind in every suite but the runtime.
    kind: ClassVar[str] = "internal"
    # The outcome in the runtime suite, where a request that is turned down is no error.
    outcome: ClassVar[str | None] = None


class Conflict(AdapterError):
    """What the request would create is taken."""

    kind = "conflict"
    outcome = "refused"


class Denied(AdapterError):
    """The caller is not authorized."""

    kind = "denied"
    outcome = "denied"


class Refused(AdapterError):
    """The subject does not accept this name, value or request."""

    kind = "refused"
    outcome = "refused"


class Unavailable(AdapterError):
    """The backing service cannot be reached."""

    kind = "unavailable"


class NotFound(AdapterError):
    """Service and runtime suites: the caller has no such thing."""

    outcome = "notFound"


class Interrupted(AdapterError):
    """Runtime suite: the request's fault struck."""

    outcome = "interrupted"
