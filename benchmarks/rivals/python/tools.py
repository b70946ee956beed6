"""How to start each tool on a store, and how to read what came of it."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cpu

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Task:
    fault: str
    seed: int
    cases: int
    # CPU seconds.
    cap: int


@dataclass(frozen=True)
class Result:
    seconds: float
    elapsed: float
    was_capped: bool
    # The length of the shortest failing case, or None if none was found.
    shrunk: int | None = None
    # What the Rust store counted.
    work: dict[str, int] = field(default_factory=dict)


Tool = Callable[[Task], Result]


def tenter_in_process(task: Task) -> Result:
    return _reporting([os.environ["RIVALS_BIN"], "tenter"], task)


def proptest(style: str, most_transitions: int) -> Tool:
    command = [os.environ["RIVALS_BIN"], f"proptest-{style}"]
    return lambda task: _reporting(command, task, most_transitions)


def hypothesis(most_steps: int) -> Tool:
    command = [sys.executable, str(HERE / "hypothesis_attempt.py")]
    return lambda task: _reporting(command, task, most_steps)


def tenter_with_adapter(task: Task) -> Result:
    adapter = [sys.executable, HERE / "adapter.py", task.fault]
    result = _reporting([os.environ["RIVALS_BIN"], "tenter"], task, *adapter)
    # Each of the two processes has a limit of its own, so a find can come after the cap.
    return Result(result.seconds, result.elapsed, was_capped=True) if result.was_capped else result


def _reporting(command: list[str], task: Task, *more: object) -> Result:
    """Runs a program whose last line, if it prints any, is its result."""
    finished = cpu.run([*command, task.fault, task.seed, task.cases, *more], task.cap)
    lines = finished.output.splitlines()
    reported = json.loads(lines[-1] if lines else "{}")
    return Result(finished.seconds, finished.elapsed, finished.was_capped, **reported)
