"""An event store on a real PostgreSQL server, sound or with one mistake that such stores make.

Usage: TENTER_POSTGRES_URL=... python faulty_postgres.py FAULT

The URL's user must be an ordinary one who may create schemas, and so comes to own the table.
The schemas stay behind, so give it a database that can be thrown away.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from functools import cached_property

import psycopg
from framing import Handler, Json, ReplyError, hello, serve
from psycopg.rows import TupleRow
from psycopg.sql import SQL, Identifier

CAPABILITIES = ["appendOnly", "list", "shared"]

# Names and bodies are bytes, because text holds no NUL.
CREATE_TABLE = """
    CREATE TABLE events (
        tenant bytea NOT NULL DEFAULT current_setting('app.tenant')::bytea,
        execution bytea NOT NULL, sequence bigint NOT NULL, body bytea NOT NULL);
    ALTER TABLE events ENABLE ROW LEVEL SECURITY;
    CREATE POLICY isolation ON events USING (tenant = current_setting('app.tenant')::bytea)"""

# A tenant that is already set is kept, as in a helper that is meant to be called from within
# itself. That is harmless only as long as the setting ends with its transaction.
ENTER_TENANT = """
    SELECT set_config('app.tenant',
        coalesce(nullif(current_setting('app.tenant', true), ''), %(tenant)s), %(is_local)s)"""


class Fault(Enum):
    NONE = "none"
    # The policy is not forced, so it does not bind the table's owner.
    OWNER_BYPASS = "owner-bypass"
    # The tenant is set for the session, so the connection's next borrower inherits it.
    STICKY_TENANT = "sticky-tenant"
    # No unique key backs the check, so two processes can both pass it.
    CHECK_THEN_INSERT = "check-then-insert"


class Store:
    def __init__(self, url: str, fault: Fault) -> None:
        self.url = url
        self.fault = fault
        self.handlers: dict[str, Handler] = {
            "hello": lambda request: hello(request, "store", "faulty-postgres", CAPABILITIES),
            "open": self.open,
            "append": self.append,
            "read": self.read,
            "list": self.list,
        }

    @cached_property
    def connection(self) -> psycopg.Connection[TupleRow]:
        """A pool of one: requests come in turn, so every tenant borrows the same connection."""
        return psycopg.connect(self.url, autocommit=True)

    def handle(self, request: Json) -> Json:
        try:
            return self.handlers[request["op"]](request)
        except psycopg.errors.UniqueViolation as error:
            raise ReplyError("conflict", "the sequence was taken meanwhile") from error
        except psycopg.OperationalError as error:
            raise ReplyError("unavailable", str(error)) from error

    def open(self, request: Json) -> Json:
        schema = Identifier(f"{self.fault.name.lower()}_{request['space']}")
        # A setting left by the case before would make a failure depend on more than its own steps.
        self.connection.execute(SQL("RESET ALL; SET search_path = {}").format(schema))
        if request["fresh"]:
            self.create(schema)
        return {}

    def create(self, schema: Identifier) -> None:
        execute = self.connection.execute
        execute(SQL("DROP SCHEMA IF EXISTS {0} CASCADE; CREATE SCHEMA {0}").format(schema))
        execute(CREATE_TABLE)
        if self.fault is not Fault.OWNER_BYPASS:
            execute("ALTER TABLE events FORCE ROW LEVEL SECURITY")
        if self.fault is not Fault.CHECK_THEN_INSERT:
            execute("ALTER TABLE events ADD PRIMARY KEY (tenant, execution, sequence)")

    @contextmanager
    def as_tenant(self, request: Json) -> Iterator[psycopg.Connection[TupleRow]]:
        tenant = "\\x" + request["tenant"].encode().hex()
        is_local = self.fault is not Fault.STICKY_TENANT
        with self.connection.transaction():
            self.connection.execute(ENTER_TENANT, {"tenant": tenant, "is_local": is_local})
            yield self.connection

    def append(self, request: Json) -> Json:
        event = request["event"]
        place = (request["execution"].encode(), event["sequence"])
        with self.as_tenant(request) as connection:
            check = "SELECT 1 FROM events WHERE execution = %s AND sequence = %s"
            if connection.execute(check, place).fetchone():
                raise ReplyError("conflict", "the sequence is taken")
            insert = "INSERT INTO events (execution, sequence, body) VALUES (%s, %s, %s)"
            connection.execute(insert, (*place, json.dumps(event).encode()))
        return {}

    def read(self, request: Json) -> Json:
        query = "SELECT body FROM events WHERE execution = %s AND sequence >= %s ORDER BY sequence"
        with self.as_tenant(request) as connection:
            rows = connection.execute(query, (request["execution"].encode(), request["from"]))
            return {"events": [json.loads(body) for (body,) in rows]}

    def list(self, request: Json) -> Json:
        with self.as_tenant(request) as connection:
            rows = connection.execute("SELECT DISTINCT execution FROM events")
            return {"executions": [execution.decode() for (execution,) in rows]}


if __name__ == "__main__":
    serve(Store(os.environ["TENTER_POSTGRES_URL"], Fault(sys.argv[1])).handle)
