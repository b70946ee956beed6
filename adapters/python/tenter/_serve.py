"""The adapter's main loop."""

import asyncio
import contextlib

from ._binding import is_async
from ._channel import Channel
from ._overlap import serve_overlapping
from ._session import Session, is_pending, settled
from ._suites import SUITES
from ._types import Json, Suite


def serve(suite: Suite, adapter_class: type) -> None:
    """Answers Tenter's requests with one instance of the class, until the input ends.

    The class is instantiated here, so that its constructor may print, and has a
    running event loop if any method is `async`.
    """
    if suite not in SUITES:
        raise ValueError(f"there is no suite {suite!r}; the suites are {', '.join(SUITES)}")
    if not isinstance(adapter_class, type):
        raise TypeError("serve takes the adapter's class, not an instance of it")
    channel = Channel()
    if suite == "workflow":
        serve_overlapping(adapter_class, channel)
    elif is_async(adapter_class):
        asyncio.run(_serve_async(suite, adapter_class, channel))
    else:
        _serve_plain(suite, adapter_class, channel)


def _serve_plain(suite: Suite, adapter_class: type, channel: Channel) -> None:
    session = Session(suite, adapter_class())
    # A decorated coroutine looks plain. All of them share one loop, made when the first needs it.
    runner = asyncio.Runner()

    def value(result: Json) -> Json:
        return runner.run(settled(result)) if is_pending(result) else result

    with contextlib.closing(runner):
        while requests := channel.receive():
            for request in requests:
                channel.send(request, value(session.answer(request)))
        value(session.close())


async def _serve_async(suite: Suite, adapter_class: type, channel: Channel) -> None:
    session = Session(suite, adapter_class())
    # Waiting on a thread lets the adapter's background tasks run between requests.
    while requests := await asyncio.to_thread(channel.receive):
        for request in requests:
            channel.send(request, await settled(session.answer(request)))
    await settled(session.close())
