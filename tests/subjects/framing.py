"""The JSON-lines framing of docs/protocol.md."""

import json
import sys
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Handler = Callable[[Json], Json]


class ReplyError(Exception):
    """Raised by a handler to answer with one of the protocol's error kinds."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def hello(request: Json, suite: str, name: str, capabilities: list[str]) -> Json:
    if request["suite"] != suite:
        raise ReplyError("refused", f"{name} serves only the {suite} suite")
    return {"protocol": 1, "name": name, "version": "1", "capabilities": capabilities}


def answer(handle: Handler, request: Json) -> Json:
    try:
        return {"ok": handle(request)}
    except ReplyError as error:
        return {"error": {"kind": error.kind, "message": str(error)}}


def serve(handle: Handler) -> None:
    """Answer each request in turn, until the input ends."""
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    output = sys.stdout.buffer
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply = answer(handle, request)
        reply["id"] = request["id"]
        output.write(encode(reply).encode() + b"\n")
        output.flush()
