"""The main loop of a workflow adapter, whose requests overlap."""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from ._binding import is_async
from ._channel import Channel
from ._session import Session, is_pending, settled
from ._types import Json, Message

# `asyncio.to_thread` has only a few by default, and each held call to the world takes one.
_THREADS = 256


def serve_overlapping(adapter_class: type, channel: Channel) -> None:
    if is_async(adapter_class):
        # Unlike `asyncio.run`, this does not wait for the tasks that are left.
        asyncio.new_event_loop().run_until_complete(_on_tasks(adapter_class, channel))
    else:
        _on_threads(adapter_class, channel)
    # The threads of runs that still wait would keep the process alive.
    sys.stderr.flush()
    os._exit(0)


def _on_threads(adapter_class: type, channel: Channel) -> None:
    session = Session("workflow", adapter_class())

    def value(result: Json) -> Json:
        return asyncio.run(settled(result)) if is_pending(result) else result

    def answer(request: Message) -> None:
        channel.send(request, value(session.answer(request)))

    while requests := channel.receive():
        for request in requests:
            # Some engines can be launched only from the main thread.
            if request["op"] in ("hello", "open"):
                answer(request)
            else:
                threading.Thread(target=answer, args=[request], daemon=True).start()
    value(session.close())


async def _on_tasks(adapter_class: type, channel: Channel) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    session = Session("workflow", adapter_class())
    tasks: set[asyncio.Task[None]] = set()

    async def answer(request: Message) -> None:
        channel.send(request, await settled(session.answer(request)))

    while requests := await asyncio.to_thread(channel.receive):
        for request in requests:
            task = asyncio.create_task(answer(request))
            tasks.add(task)
            task.add_done_callback(tasks.discard)
    await settled(session.close())
