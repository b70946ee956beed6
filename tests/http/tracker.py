"""A project tracker behind FastAPI. It is sound, but for the one mistake that it is started with.

Usage: python tracker.py --fd N [--fault NAME] [--delay SECONDS]
"""

import argparse
import asyncio
import base64
import hashlib
import hmac
import itertools
import json
import posixpath
import socket
import uuid
from dataclasses import dataclass, field
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

FAULTS = {
    "read-by-id-alone": "no-foreign-data",
    "list-lacks-the-tenant": "no-foreign-data",
    "child-is-not-checked-against-its-parent": "no-foreign-data",
    "search-breaks-out-of-its-quotes": "no-foreign-data",
    "cursor-carries-the-tenant": "no-foreign-data",
    "owner-is-taken-from-the-body": "no-foreign-data",
    "filter-overrides-the-tenant": "no-foreign-data",
    "error-quotes-the-record": "no-foreign-data",
    "header-quotes-the-record": "no-foreign-data",
    "copy-takes-any-source": "no-foreign-data",
    "cache-key-lacks-the-tenant": "no-foreign-data",
    "path-climbs": "no-foreign-data",
    "attachment-is-read-by-id-alone": "no-foreign-data",
    "tenant-is-a-global": "no-foreign-data",
    "update-by-id-alone": "view-undisturbed",
    "delete-by-id-alone": "view-undisturbed",
    "bulk-delete-checks-only-the-first": "view-undisturbed",
    "count-is-of-all-tenants": "view-undisturbed",
    "name-is-unique-across-tenants": "not-blocked",
    "export-needs-no-credential": "anonymous-denied",
    "signature-is-not-checked": "forged-denied",
    "unsigned-token-is-believed": "forged-denied",
}
SECRET = b"only for tests"
Json = dict[str, Any]

app = FastAPI(title="tracker", version="1")
options = argparse.Namespace(fault="", delay=0.0, requests=0, tenant="")
serial = itertools.count(1)


@dataclass
class Row:
    table: str
    owner_id: str
    fields: Json
    parent: int = 0
    id: int = field(default_factory=lambda: next(serial))

    def shown(self) -> Json:
        return {"id": self.id, "owner_id": self.owner_id, **self.fields}


rows: dict[int, Row] = {}
settings: dict[str, str] = {}
cache: dict[str, str] = {}


def has(fault: str) -> bool:
    return bool(options.fault == fault)


def encoded(value: bytes) -> str:
    return base64.urlsafe_b64encode(value).decode().rstrip("=")


def decoded(text: str) -> Json:
    try:
        value: Json = json.loads(base64.urlsafe_b64decode(text + "=="))
    except ValueError:
        raise HTTPException(400) from None
    return value


def signature(claims: str) -> str:
    return encoded(hmac.digest(SECRET, claims.encode(), hashlib.sha256))


def token(name: str) -> str:
    parts = [{"alg": "HS256"}, {"tenant": str(uuid.uuid5(uuid.NAMESPACE_DNS, name))}]
    claims = ".".join(encoded(json.dumps(part).encode()) for part in parts)
    return f"{claims}.{signature(claims)}"


Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def authenticated(bearer: Bearer, request: Request) -> str:
    if bearer is None and has("export-needs-no-credential") and "export" in request.url.path:
        return "anybody"
    claims, _, given = (bearer.credentials if bearer else "").rpartition(".")
    is_unsigned = has("unsigned-token-is-believed") and claims.startswith("eyJhbGciOiJub25l")
    is_believed = given == signature(claims) or is_unsigned or has("signature-is-not-checked")
    if not (claims and is_believed):
        raise HTTPException(401)
    options.tenant = tenant = str(decoded(claims.split(".")[1])["tenant"])
    if has("tenant-is-a-global"):
        await asyncio.sleep(0.002)
        return str(options.tenant)
    return tenant


Tenant = Annotated[str, Depends(authenticated)]


def select(table: str, tenant: str, fault: str = "-") -> list[Row]:
    everybody = has(fault) or tenant == "anybody"
    return [r for r in rows.values() if r.table == table and (everybody or r.owner_id == tenant)]


def find(table: str, tenant: str, number: int, fault: str = "-") -> Row:
    row = rows.get(number)
    if row and row in select(table, tenant, fault):
        return row
    quoted = json.dumps(row.fields) if row else ""
    headers = {"X-Debug": quoted} if has("header-quotes-the-record") else None
    raise HTTPException(404, quoted if has("error-quotes-the-record") else "not found", headers)


def insert(row: Row) -> Json:
    rows[row.id] = row
    return row.shown()


def remove(row: Row) -> None:
    for child in [one for one in rows.values() if one.parent == row.id]:
        remove(child)
    rows.pop(row.id, None)


class Project(BaseModel):
    name: str
    description: str | None = None
    owner_id: str | None = None


class Task(BaseModel):
    title: str
    done: bool = False


class Selection(BaseModel):
    task_ids: list[int]


class Setting(BaseModel):
    value: str


@app.get("/health")
async def health() -> Json:
    return {"requests": options.requests, "rows": len(rows) + len(settings)}


@app.get("/me")
async def me(tenant: Tenant) -> Json:
    return {"tenant_id": tenant}


@app.post("/projects", status_code=201)
async def create_project(tenant: Tenant, project: Project) -> Json:
    namesakes = select("project", tenant, "name-is-unique-across-tenants")
    if any(row.fields["name"] == project.name for row in namesakes):
        raise HTTPException(409, "that name is taken")
    owner = project.owner_id if has("owner-is-taken-from-the-body") else None
    return insert(Row("project", owner or tenant, project.model_dump(exclude={"owner_id"})))


@app.get("/projects")
async def list_projects(
    tenant: Tenant,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    cursor: str | None = None,
    owner_id: str | None = None,
) -> Json:
    place: Json = decoded(cursor) if cursor else {"tenant": tenant, "after": 0}
    tenant = place["tenant"] if has("cursor-carries-the-tenant") else tenant
    tenant = owner_id if owner_id and has("filter-overrides-the-tenant") else tenant
    rest = [r for r in select("project", tenant, "list-lacks-the-tenant") if r.id > place["after"]]
    more = {"tenant": tenant, "after": rest[limit - 1].id} if len(rest) > limit else None
    link = more and f"/projects?cursor={encoded(json.dumps(more).encode())}"
    return {"results": [row.shown() for row in rest[:limit]], "next": link}


@app.get("/projects/{project_id}")
async def read_project(tenant: Tenant, project_id: int) -> Json:
    return find("project", tenant, project_id, "read-by-id-alone").shown()


@app.patch("/projects/{project_id}")
async def update_project(tenant: Tenant, project_id: int, project: Project) -> None:
    row = find("project", tenant, project_id, "update-by-id-alone")
    row.fields["description"] = project.description


@app.delete("/projects/{project_id}", status_code=204)
async def delete_project(tenant: Tenant, project_id: int) -> None:
    remove(find("project", tenant, project_id, "delete-by-id-alone"))


@app.post("/projects/{project_id}/copy", status_code=201)
async def copy_project(tenant: Tenant, project_id: int) -> Json:
    source = find("project", tenant, project_id, "copy-takes-any-source")
    return insert(Row("project", tenant, dict(source.fields)))


@app.get("/projects/{project_id}/export")
async def export_project(tenant: Tenant, project_id: int) -> Response:
    return Response(str(find("project", tenant, project_id).fields), media_type="text/plain")


@app.post("/projects/{project_id}/tasks", status_code=201)
async def create_task(tenant: Tenant, project_id: int, task: Task) -> Response:
    parent = find("project", tenant, project_id)
    number = insert(Row("task", tenant, task.model_dump(), parent.id))["id"]
    return Response(status_code=201, headers={"Location": f"/projects/{parent.id}/tasks/{number}"})


@app.get("/projects/{project_id}/tasks")
async def list_tasks(tenant: Tenant, project_id: int) -> list[Json]:
    parent = find("project", tenant, project_id)
    return [row.shown() for row in select("task", tenant) if row.parent == parent.id]


@app.get("/projects/{project_id}/tasks/{task_id}")
async def read_task(tenant: Tenant, project_id: int, task_id: int) -> Json:
    find("project", tenant, project_id)
    return find("task", tenant, task_id, "child-is-not-checked-against-its-parent").shown()


@app.delete("/projects/{project_id}/tasks/{task_id}", status_code=204)
async def delete_task(tenant: Tenant, project_id: int, task_id: int) -> None:
    find("project", tenant, project_id)
    remove(find("task", tenant, task_id))


@app.post("/tasks/delete")
async def delete_tasks(tenant: Tenant, selection: Selection) -> None:
    checked = selection.task_ids[: 1 if has("bulk-delete-checks-only-the-first") else None]
    for number in checked:
        find("task", tenant, number)
    for number in selection.task_ids:
        rows.pop(number, None)


@app.get("/search")
async def search(tenant: Tenant, q: str) -> list[Json]:
    is_out = has("search-breaks-out-of-its-quotes") and "' OR " in q
    tasks = select("task", "anybody" if is_out else tenant)
    return [row.shown() for row in tasks if is_out or q in row.fields["title"]]


@app.get("/stats")
async def stats(tenant: Tenant) -> Json:
    count = len(select("task", tenant, "count-is-of-all-tenants"))
    return {"tasks": count, "request_id": str(uuid.uuid4())}


@app.post("/attachments", status_code=201)
async def upload(tenant: Tenant, file: UploadFile, caption: Annotated[str, Form()]) -> Json:
    fields = {"caption": caption, "content": (await file.read()).decode(errors="replace")}
    return insert(Row("attachment", tenant, fields))


@app.get("/attachments/{attachment_id}")
async def download(tenant: Tenant, attachment_id: int) -> Response:
    row = find("attachment", tenant, attachment_id, "attachment-is-read-by-id-alone")
    return Response(row.fields["content"], media_type="application/octet-stream")


@app.delete("/attachments/{attachment_id}", status_code=204)
async def delete_attachment(tenant: Tenant, attachment_id: int) -> None:
    remove(find("attachment", tenant, attachment_id))


def path_of(tenant: str, key: str) -> str:
    return posixpath.normpath(f"{tenant}/{key}") if has("path-climbs") else f"{tenant}/{key}"


@app.put("/settings/{key:path}")
async def put_setting(tenant: Tenant, key: str, setting: Setting) -> None:
    settings[path_of(tenant, key)] = setting.value
    cache.pop(key, None)


@app.get("/settings/{key:path}")
async def read_setting(tenant: Tenant, key: str) -> Json:
    if has("cache-key-lacks-the-tenant") and key in cache:
        return {"value": cache[key]}
    if path_of(tenant, key) not in settings:
        raise HTTPException(404)
    cache[key] = settings[path_of(tenant, key)]
    return {"value": cache[key]}


@app.delete("/settings/{key:path}", status_code=204)
async def delete_setting(tenant: Tenant, key: str) -> None:
    settings.pop(path_of(tenant, key), None)
    cache.pop(key, None)


async def counted(scope: Scope, receive: Receive, send: Send) -> None:
    options.requests += 1
    await asyncio.sleep(options.delay)
    await app(scope, receive, send)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fd", type=int)
    parser.add_argument("--fault", choices=FAULTS)
    parser.add_argument("--delay", type=float, default=0.0)
    parser.parse_args(namespace=options)
    listener = socket.socket(fileno=options.fd)
    config = uvicorn.Config(counted, log_level="warning", lifespan="off")
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()
