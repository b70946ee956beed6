"""Runs a command under a CPU cap, and measures the time that it took."""

import resource
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass


@dataclass(frozen=True)
class Finished:
    # User and system time, of the command and of the children that it waited for.
    seconds: float
    elapsed: float
    output: str
    was_capped: bool


def run(command: Sequence[object], cap: int) -> Finished:
    before, started = _children_seconds(), time.monotonic()
    arguments = [str(argument) for argument in command]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        # `preexec_fn` would need a full fork, whose cost is charged to the command.
        with suppress(ProcessLookupError):
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (cap, cap))
        output, _ = process.communicate()
    seconds, elapsed = _children_seconds() - before, time.monotonic() - started
    # The kernel enforces the limit by clock ticks, so on a busy machine it can strike early.
    if seconds >= cap or process.returncode == -signal.SIGKILL:
        return Finished(min(seconds, cap), elapsed, output, was_capped=True)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, arguments, output)
    return Finished(seconds, elapsed, output, was_capped=False)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
