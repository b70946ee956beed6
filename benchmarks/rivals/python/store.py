"""The correct in-memory store, of which each fault overrides one part."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

Record = dict[str, Any]
Key = tuple[str, str]


class SequenceTaken(Exception):
    """An append at a sequence that the execution already has."""


@dataclass
class Log:
    owner: str
    execution: str
    events: list[Record] = field(default_factory=list)


class Store:
    """Has the methods that Tenter's Python package looks for. Hypothesis calls the same ones."""

    capabilities = ("appendOnly",)
    # The adapter puts Tenter's exception here, so that Hypothesis does not pay for that import.
    conflict: ClassVar[type[Exception]] = SequenceTaken

    def open(self) -> None:
        self.logs: dict[Key, Log] = {}
        self.snapshots: dict[Key, Record] = {}

    def owner(self, tenant: str) -> str:
        """The tenant as the store records it."""
        return tenant

    def key(self, tenant: str, execution: str) -> Key:
        return self.owner(tenant), execution

    def begin_write(self, tenant: str, execution: str) -> Key:
        return self.key(tenant, execution)

    def namesakes(self, execution: str) -> list[Log]:
        return [log for log in self.logs.values() if log.execution == execution]

    def logs_to_read(self, tenant: str, execution: str) -> Iterable[Log]:
        log = self.logs.get(self.key(tenant, execution))
        return [log] if log else []

    def logs_to_truncate(self, key: Key) -> Iterable[Log]:
        return [self.logs[key]] if key in self.logs else []

    def append(self, tenant: str, execution: str, event: Record) -> None:
        self.append_batch(tenant, execution, [event])

    def append_batch(self, tenant: str, execution: str, events: list[Record]) -> None:
        key = self.begin_write(tenant, execution)
        log = self.logs.setdefault(key, Log(self.owner(tenant), execution))
        if log.events and events[0]["sequence"] <= log.events[-1]["sequence"]:
            raise self.conflict
        log.events += events

    def read(self, tenant: str, execution: str, from_: int) -> list[Record]:
        logs = self.logs_to_read(tenant, execution)
        return [event for log in logs for event in log.events if event["sequence"] >= from_]

    def list_executions(self, tenant: str) -> list[str]:
        owner = self.owner(tenant)
        return [log.execution for log in self.logs.values() if log.owner == owner]

    def delete(self, tenant: str, execution: str) -> None:
        key = self.begin_write(tenant, execution)
        self.logs.pop(key, None)
        self.snapshots.pop(key, None)

    def truncate(self, tenant: str, execution: str, through: int) -> None:
        for log in self.logs_to_truncate(self.begin_write(tenant, execution)):
            log.events = [event for event in log.events if not 1 <= event["sequence"] <= through]

    def save_snapshot(self, tenant: str, execution: str, snapshot: Record) -> None:
        key = self.begin_write(tenant, execution)
        if key not in self.snapshots or self.snapshots[key]["sequence"] < snapshot["sequence"]:
            self.snapshots[key] = snapshot

    def load_snapshot(self, tenant: str, execution: str) -> Record | None:
        return self.snapshots.get(self.key(tenant, execution))
