"""The SQLite recorder of `eventsourcing` as an event store, with a table for each tenant."""

import json
from importlib.metadata import version
from pathlib import Path

import tenter
from eventsourcing.persistence import IntegrityError, StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore

# The library returns a page at a time, and no case comes near this many rows.
EVERYTHING = 1_000_000


class Eventsourcing:
    name = "eventsourcing"
    version = version("eventsourcing")
    capabilities = ("appendOnly", "durable", "shared", "concurrent")
    datastore: SQLiteDatastore

    def open(self, space: str, dir: str, fresh: bool) -> None:
        self.datastore = SQLiteDatastore(str(Path(dir, f"{space}.db")), originator_id_type="text")
        self.recorders: dict[str, SQLiteApplicationRecorder] = {}
        if fresh:
            with self.datastore.transaction(commit=True) as cursor:
                cursor.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
                for (table,) in cursor.fetchall():
                    cursor.execute(f"DROP TABLE {table}")

    def recorder(self, tenant: str) -> SQLiteApplicationRecorder:
        if tenant not in self.recorders:
            # The library puts the name into SQL as it is, and SQLite ignores its case.
            table = f"events_{tenant.encode().hex()}"
            self.recorders[tenant] = SQLiteApplicationRecorder(self.datastore, table)
            self.recorders[tenant].create_table()
        return self.recorders[tenant]

    def append(self, tenant: str, execution: str, event: tenter.Event) -> None:
        self.append_batch(tenant, execution, [event])

    def append_batch(self, tenant: str, execution: str, events: list[tenter.Event]) -> None:
        rows = [
            StoredEvent(execution, event["sequence"], "event", json.dumps(event).encode())
            for event in events
        ]
        try:
            self.recorder(tenant).insert_events(rows)
        except IntegrityError as error:
            raise tenter.Conflict(error) from error

    def read(self, tenant: str, execution: str, from_: int) -> list[tenter.Event]:
        rows = self.recorder(tenant).select_events(execution, gt=from_ - 1)
        return [json.loads(row.state) for row in rows]

    def list_executions(self, tenant: str) -> set[str]:
        rows = self.recorder(tenant).select_notifications(start=None, limit=EVERYTHING)
        return {str(row.originator_id) for row in rows}


if __name__ == "__main__":
    tenter.serve("store", Eventsourcing)
