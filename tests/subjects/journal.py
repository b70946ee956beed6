"""An ordered record of acknowledged writes, which outlives a kill and which processes can share."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from framing import Json


class Journal:
    def __init__(self, path: str, *, fresh: bool) -> None:
        self.database = sqlite3.connect(path, isolation_level=None, timeout=30)
        self.seen = 0
        # The protocol asks writes to survive a killed process, not a power cut.
        self.database.execute("PRAGMA synchronous = OFF")
        if fresh:
            self.database.execute("CREATE TABLE IF NOT EXISTS writes (request TEXT)")
            self.database.execute("DELETE FROM writes")

    @contextmanager
    def locked(self) -> Iterator[list[Json]]:
        """Keep other processes out, and yield the writes that this one has not seen."""
        with self.database:
            self.database.execute("BEGIN IMMEDIATE")
            query = "SELECT request FROM writes WHERE rowid > ? ORDER BY rowid"
            unseen = [json.loads(text) for (text,) in self.database.execute(query, [self.seen])]
            self.seen += len(unseen)
            yield unseen

    def record(self, request: Json) -> None:
        self.database.execute("INSERT INTO writes VALUES (?)", [json.dumps(request)])
        self.seen += 1

    def close(self) -> None:
        self.database.close()
