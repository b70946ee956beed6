"""A correct service that takes every liberty the `service` suite allows, and checks Tenter's side.

When Tenter breaks a promise, the adapter exits with a message on standard error. It cannot answer
`internal`, as the other free subjects do, because that does not fail this suite.
"""

import argparse
import json
import random
import re
import sys
import time
import uuid

from framing import Json, ReplyError, answer, hello, serve
from free_service_notebook import Notebook
from free_service_operations import misfit, operations

VARIANTS = [
    ["--capabilities=reset", "--ids=per-tenant", "--refuse-unusual"],
    ["--capabilities=reset,anonymous,settle,concurrent,hidesExistence", "--ids=global"],
    ["--capabilities=anonymous,settle,concurrent", "--ids=random", "--refuse-unusual"],
    ["--capabilities=hidesExistence", "--ids=per-tenant", "--tenants=acme,acme-eu"],
    ["--capabilities=settle,concurrent", "--ids=global", "--tenants=north,south,west"],
    ["--capabilities=reset,anonymous,hidesExistence", "--ids=random", "--tenant-format=uuid"],
]

CAPABILITIES = ["reset", "anonymous", "settle", "concurrent", "hidesExistence"]
TENANT_FORMATS = {
    "uuid": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "integer": r"0|[1-9][0-9]{0,18}",
}
# The tenants that may not be refused, for each format.
USUAL_TENANTS = {
    None: r"(?!(default|null|admin|system|public)$)[a-z][a-z0-9-]{0,31}",
    "uuid": r".{14}4.{21}",
    "integer": r"[1-9][0-9]{0,9}",
}


def promised(condition: object, promise: str) -> None:
    if not condition:
        sys.exit(f"Tenter broke its promise that {promise}")


class FreeService:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.capabilities: list[str] = options.capabilities
        self.dice = random.Random(options.seed)
        id_type = "string" if options.ids == "random" else "integer"
        self.operations = {operation["name"]: operation for operation in operations(id_type)}
        self.notebook: Notebook | None = None

    def handle(self, request: Json) -> Json:
        op = request["op"]
        promised(op in ["hello", "open", "call", "settle", "concurrent"], f"{op} is not sent")
        if op == "hello":
            return self.hello(request)
        if op == "open":
            self.open(request)
            return {}
        if op == "call":
            return self.call(request)
        promised(op in self.capabilities, f"{op} needs its capability")
        if op == "concurrent":
            return self.concurrent(request["requests"])
        self.opened().settle()
        return {}

    def hello(self, request: Json) -> Json:
        reply = hello(request, "service", "free-service", [*self.capabilities, "fromALaterVersion"])
        reply["operations"] = list(self.operations.values())
        if self.options.tenants:
            reply["tenants"] = self.options.tenants
        if self.options.tenant_format:
            reply["tenantFormat"] = self.options.tenant_format
        return reply

    def open(self, request: Json) -> None:
        promised(re.fullmatch(r"[a-z][a-z0-9_]{0,31}", request["space"]), "a space is a word")
        if self.notebook is None or (request["fresh"] and "reset" in self.capabilities):
            self.notebook = Notebook(self.options.ids, self.capabilities, self.dice)
        self.notebook.begin_case()

    def opened(self) -> Notebook:
        if self.notebook is None:
            sys.exit("Tenter broke its promise that a case begins with open")
        return self.notebook

    def concurrent(self, requests: list[Json]) -> Json:
        """Any order is a schedule that threads could have produced."""
        tenants = [request["tenant"] for request in requests if "tenant" in request]
        promised(len(set(tenants)) == len(tenants), "concurrent calls have different tenants")
        promised(all(request["op"] == "call" for request in requests), "only calls are concurrent")
        order = self.dice.sample(range(len(requests)), len(requests))
        replies = {index: answer(self.call, requests[index]) for index in order}
        return {"replies": [replies[index] for index in range(len(requests))]}

    def check(self, request: Json) -> None:
        name, args = request["operation"], request["args"]
        promised(name in self.operations, f"it calls only declared operations, not {name}")
        schema = self.operations[name]["args"]
        if problem := misfit(args, schema, schema):
            promised(False, f"arguments fit their schema: {name} {json.dumps(args)}: {problem}")
        if "tenant" not in request:
            promised("anonymous" in self.capabilities, "a call without a tenant needs anonymous")
            return
        tenant = request["tenant"]
        promised(isinstance(tenant, str), f"a tenant is a string, not {tenant!r}")
        promised(tenant in (self.options.tenants or [tenant]), f"{tenant!r} is a listed tenant")
        if pattern := TENANT_FORMATS.get(self.options.tenant_format):
            promised(re.fullmatch(pattern, tenant), f"{tenant!r} has the tenantFormat")

    def call(self, request: Json) -> Json:
        self.check(request)
        try:
            result = self.perform(request.get("tenant"), request["operation"], request["args"])
        except ReplyError as error:
            quoted = json.dumps(request["args"], ensure_ascii=False)
            message = f"{error} (request {self.request_id()}, arguments {quoted})"
            raise ReplyError(error.kind, message) from None
        members = [*result.items(), *self.noise().items()]
        self.dice.shuffle(members)
        return {"result": dict(members)}

    def perform(self, tenant: str | None, operation: str, args: Json) -> Json:
        notebook = self.opened()
        if self.dice.random() < self.options.internal_rate:
            raise ReplyError("internal", "the connection was lost, and nothing has changed")
        if tenant is None:
            return notebook.anonymous(operation)
        usual = USUAL_TENANTS[self.options.tenant_format]
        if self.options.refuse_unusual and not re.fullmatch(usual, tenant):
            raise ReplyError("refused", f"{tenant!r} cannot be a tenant")
        return notebook.call(tenant, operation, args, reads=self.operations[operation]["reads"])

    def request_id(self) -> str:
        return str(uuid.UUID(int=self.dice.getrandbits(128), version=4))

    def noise(self) -> Json:
        now = time.time()
        return {
            "requestId": self.request_id(),
            "now": int(now),
            "revision": self.opened().revision,
            "served": {
                "atMs": int(now * 1000),
                "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now)),
                "tookSeconds": round(self.dice.expovariate(500), 4),
                "cached": self.dice.random() < 0.5,
                # A few repeats of a look will often not show that this varies.
                "replica": "standby" if self.dice.random() < 0.1 else "primary",
            },
        }


def parse_options() -> argparse.Namespace:
    def names(text: str) -> list[str]:
        return text.split(",") if text else []

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capabilities", type=names, default=[], help=",".join(CAPABILITIES))
    parser.add_argument("--ids", choices=["per-tenant", "global", "random"], default="per-tenant")
    tenancy = parser.add_mutually_exclusive_group()
    tenancy.add_argument("--tenants", type=names, help="the only tenants, two or more")
    tenancy.add_argument("--tenant-format", choices=list(TENANT_FORMATS))
    parser.add_argument("--refuse-unusual", action="store_true", help="refuse unusual tenants")
    parser.add_argument("--internal-rate", type=float, default=0.002, help="share of calls to fail")
    parser.add_argument("--seed", type=int, default=0, help="of the noise and the random ids")
    options = parser.parse_args()
    if unknown := set(options.capabilities) - set(CAPABILITIES):
        parser.error(f"unknown capabilities: {', '.join(sorted(unknown))}")
    if options.tenants is not None and (len(set(options.tenants)) < 2 or options.refuse_unusual):
        parser.error("--tenants needs two or more, and none of them may be refused")
    return options


if __name__ == "__main__":
    serve(FreeService(parse_options()).handle)
