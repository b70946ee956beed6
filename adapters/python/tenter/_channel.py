"""JSON lines over the standard streams, which nothing else may touch."""

import json
import os
import sys
import threading

from ._session import internal
from ._types import Message

# A full pipe on Linux, so that one read takes every request that is waiting.
_CHUNK_BYTES = 65536
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Channel:
    """Takes over standard input and output for the protocol.

    The swap is of file descriptors, so it also holds for C libraries and child
    processes: they read an empty input, and their output goes to standard error.
    """

    def __init__(self) -> None:
        self._requests = os.dup(0)
        self._replies = os.fdopen(os.dup(1), "wb")
        self._unfinished = bytearray()
        self._writing = threading.Lock()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout.flush()
        sys.stdout = sys.stderr

    def receive(self) -> list[Message]:
        """Waits for requests and gives all that have arrived, or none at the end of input."""
        while chunk := os.read(self._requests, _CHUNK_BYTES):
            self._unfinished += chunk
            if b"\n" in chunk:
                *lines, self._unfinished = self._unfinished.split(b"\n")
                return [json.loads(line) for line in lines]
        return []

    def send(self, request: Message, reply: Message) -> None:
        """Writes a reply at once: held back, it would take the blame for a later crash."""
        try:
            line = _encode({"id": request["id"], **reply})
        except (TypeError, ValueError) as error:
            line = _encode({"id": request["id"], **internal(error)})
        with self._writing:
            self._replies.write(f"{line}\n".encode())
            self._replies.flush()
