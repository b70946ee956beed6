"""A Tenter adapter for any store. Replace these functions with calls to yours.

Run it with: tenter certify service -- python adapter.py
"""

import sqlite3

import tenter

service = tenter.Service("notes")
db = sqlite3.connect(":memory:")
db.row_factory = sqlite3.Row
db.execute("create table notes (id integer primary key, tenant, text)")


@service.reset
def reset() -> None:
    db.execute("delete from notes")


@service.write
def create(tenant: str, text: str) -> int | None:
    return db.execute("insert into notes (tenant, text) values (?, ?)", (tenant, text)).lastrowid


@service.read
def get(tenant: str, id: int) -> list[sqlite3.Row]:
    return db.execute("select * from notes where id = ? and tenant = ?", (id, tenant)).fetchall()


@service.write
def update(tenant: str, id: int, text: str) -> None:
    db.execute("update notes set text = ? where id = ? and tenant = ?", (text, id, tenant))


@service.write
def delete(tenant: str, id: int) -> None:
    db.execute("delete from notes where id = ? and tenant = ?", (id, tenant))


@service.read
def search(tenant: str, query: str) -> list[sqlite3.Row]:
    sql = "select * from notes where tenant = ? and instr(text, ?)"
    return db.execute(sql, (tenant, query)).fetchall()


if __name__ == "__main__":
    service.serve()
