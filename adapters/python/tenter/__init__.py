"""Write a Tenter adapter as a class, and run Tenter from a test."""

from ._errors import Conflict, Denied, Interrupted, NotFound, Refused, Unavailable
from ._serve import serve
from ._testing import certify, replay
from ._types import Answer, Event, Fault, Json, Principal, Rule, Snapshot, Suite

__all__ = [
    "Answer",
    "Conflict",
    "Denied",
    "Event",
    "Fault",
    "Interrupted",
    "Json",
    "NotFound",
    "Principal",
    "Refused",
    "Rule",
    "Snapshot",
    "Suite",
    "Unavailable",
    "certify",
    "replay",
    "serve",
]
