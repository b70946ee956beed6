"""Runs Tenter for the benchmarks, and takes its time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from api import TOKENS, Api
from notes import serving
from servers import Json, Server

QUICK = "--budget=quick"
LEAKS = {"service.no-foreign-data", "service.anonymous-denied"}
# A child's peak includes that of the process which started it, so a small one stands between.
WITH_PEAK_MEMORY = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss)
"""


@dataclass
class Run:
    code: int
    seconds: float
    megabytes: float
    report: Json

    @property
    def coverage(self) -> Json:
        return self.report["suites"][0]["coverage"]

    @property
    def states(self) -> Counter[str]:
        return Counter(operation["state"] for operation in self.coverage["operations"])

    @property
    def failing(self) -> dict[str, list[str]]:
        """The requirements that each operation violates, if it violates any."""
        listed = self.coverage["operations"]
        return {one["name"]: one["violates"] for one in listed if one.get("violates")}

    @property
    def unaccepted(self) -> list[str]:
        """The unchecked operations that keep the run from passing, each with its cause."""
        unchecked = (one for one in self.coverage["operations"] if one["state"] == "unchecked")
        return [f"{one['name']}: {one['cause']}" for one in unchecked if not one.get("accepted")]

    @property
    def violated(self) -> list[str]:
        return [failure["requirement"] for failure in self.report["failures"]]


def certify(server: Server, *flags: str, seed: int = 1, folder: str | None = None) -> Run:
    """Runs with no settings, in an empty folder unless one is given."""
    with tempfile.TemporaryDirectory() as out:
        binary = os.path.abspath(os.environ["TENTER_BIN"])
        command = [binary, "certify", "service", *server.flags, f"--seed={seed}", f"--out={out}"]
        start = time.monotonic()
        run = subprocess.run(
            [sys.executable, "-S", "-c", WITH_PEAK_MEMORY, *command, *flags],
            cwd=folder or out,
            env=os.environ | server.variables,
            capture_output=True,
            text=True,
            check=True,
        )
        seconds, report = time.monotonic() - start, Path(out, "report.json")
        if not report.exists():
            raise RuntimeError(f"Tenter wrote no report:\n{run.stderr[-4000:]}")
        code, kibibytes = map(int, run.stdout.split())
        return Run(code, seconds, kibibytes * 1024 / 1e6, json.loads(report.read_bytes()))


@contextmanager
def in_process(api: Api) -> Iterator[Server]:
    lines = {name.upper(): f"Authorization: Bearer {token}" for name, token in TOKENS.items()}
    with serving(api):
        yield Server(api.url, "/openapi.json", lines)
