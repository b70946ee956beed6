"""Turns requests into method calls, and results and exceptions into replies."""

import asyncio
import inspect
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

from . import _binding
from ._errors import AdapterError
from ._suites import SUITES
from ._types import Json, Message, Suite


class Session:
    """One adapter object, serving one suite. A reply is `{ok}` or `{error}`, without its id."""

    def __init__(self, suite: Suite, adapter: object) -> None:
        self._suite = suite
        self._adapter: Json = adapter
        self._operations = SUITES[suite].operations
        self._handlers = _binding.handlers(suite, adapter)
        self._capabilities = _binding.capabilities(suite, adapter, set(self._handlers))

    def answer(self, request: Message) -> Message:
        """Answers for a class of plain methods."""
        if request["op"] == "hello":
            return self._hello(request)
        if request["op"] == "concurrent":
            return {"ok": {"replies": self._on_threads(request["requests"])}}
        try:
            return self._success(request["op"], self._call(request))
        except Exception as error:
            return self._failure(error)

    async def answer_async(self, request: Message) -> Message:
        """Answers for a class with `async` methods."""
        if request["op"] == "hello":
            return self._hello(request)
        if request["op"] == "concurrent":
            replies = await asyncio.gather(*map(self.answer_async, request["requests"]))
            return {"ok": {"replies": replies}}
        try:
            return self._success(request["op"], await settled(self._call(request)))
        except Exception as error:
            return self._failure(error)

    def close(self) -> Json:
        """Calls the adapter's `close`, which is optional."""
        return getattr(self._adapter, "close", lambda: None)()

    def _hello(self, request: Message) -> Message:
        if request["suite"] != self._suite:
            message = f"this adapter serves the {self._suite} suite"
            return {"error": {"kind": "refused", "message": message}}
        greeting = {
            "protocol": 1,
            "name": getattr(self._adapter, "name", type(self._adapter).__name__),
            "version": getattr(self._adapter, "version", "0"),
            "capabilities": self._capabilities,
        }
        return {"ok": greeting | ({"runtimeProtocol": 1} if self._suite == "runtime" else {})}

    def _call(self, request: Message) -> Json:
        if request["op"] not in self._handlers:
            raise NotImplementedError(f"no method answers {request['op']}")
        return self._handlers[request["op"]](request)

    def _on_threads(self, requests: list[Message]) -> list[Message]:
        if not requests:
            return []
        # Without the barrier, one request could finish before the next thread exists.
        start = threading.Barrier(len(requests))

        def run(request: Message) -> Message:
            start.wait()
            return self.answer(request)

        with ThreadPoolExecutor(len(requests)) as pool:
            return list(pool.map(run, requests))

    def _success(self, op: str, result: Json) -> Message:
        body = self._operations[op].wrap(result)
        if self._suite == "runtime" and op != "open":
            body |= self._outcome("done")
        return {"ok": body}

    def _failure(self, error: Exception) -> Message:
        if not isinstance(error, AdapterError):
            return internal(error)
        if self._suite == "runtime" and error.outcome is not None:
            return {"ok": self._outcome(error.outcome)}
        return {"error": {"kind": error.kind, "message": str(error) or type(error).__name__}}

    def _outcome(self, outcome: str) -> Message:
        seen = list(self._adapter.seen)
        self._adapter.seen.clear()
        return {"outcome": outcome, "seen": seen}


async def settled(result: Json) -> Json:
    """The result of a method that may be `async` or plain."""
    return await result if inspect.isawaitable(result) else result


def internal(error: Exception) -> Message:
    """Logs an unexpected exception, and gives the reply that reports it."""
    traceback.print_exception(error)
    return {"error": {"kind": "internal", "message": f"{type(error).__name__}: {error}"}}
