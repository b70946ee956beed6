"""Runs the `tenter` binary from a test."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from ._types import Json, Suite

StrPath: TypeAlias = str | os.PathLike[str]
# A script for this interpreter, or a whole command.
Adapter: TypeAlias = StrPath | Sequence[StrPath]
Option: TypeAlias = StrPath | int | bool | None


def certify(
    suite: Suite, adapter: Adapter, *, out: StrPath = "tenter-out", **options: Option
) -> dict[str, Json]:
    """Certifies an adapter and returns the report, or fails the test with Tenter's output.

    Options are those of `tenter certify`: `cases=200`, `generated_only=True`.
    """
    __tracebackhide__ = True
    _run(["certify", suite], adapter, {"out": out, **options})
    report: dict[str, Json] = json.loads(Path(out, "report.json").read_bytes())
    return report


def replay(path: StrPath, adapter: Adapter, **options: Option) -> None:
    """Replays a saved case or a folder of them, and fails the test unless they pass."""
    __tracebackhide__ = True
    _run(["replay", path], adapter, options)


def _run(arguments: list[StrPath], adapter: Adapter, options: dict[str, Option]) -> None:
    __tracebackhide__ = True
    command = [sys.executable, adapter] if isinstance(adapter, str | os.PathLike) else adapter
    finished = subprocess.run(
        [_binary(), *arguments, *_flags(options), "--", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if finished.returncode != 0:
        raise AssertionError(f"tenter exited with {finished.returncode}\n\n{finished.stdout}")


def _flags(options: dict[str, Option]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None and value is not False
    ]


def _binary() -> str:
    # A wheel puts the binary beside the interpreter, and that environment may not be active.
    folders = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    binary = os.environ.get("TENTER_BIN") or shutil.which("tenter", path=folders)
    if binary is None:
        raise FileNotFoundError("cannot find tenter: put it on PATH, or set TENTER_BIN to it")
    return binary
