"""Measures Tenter's own overheads as ratios in one run, and prints Markdown.

Usage: TENTER_BIN=target/release/tenter python3 scripts/benchmark.py
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 7
SUITES = ("store", "authorizer", "runtime")
ADAPTER = [sys.executable, str(Path(__file__).parents[1] / "tests/subjects/light_store.py")]


@dataclass(frozen=True)
class Run:
    steps: int
    seconds: float
    peak_kib: int

    @property
    def rate(self) -> float:
        return self.steps / self.seconds


def certify(scratch: Path, suite: str, *arguments: str) -> Run:
    fixed = ["certify", suite, "--generated-only", "--seed=1", f"--out={scratch}"]
    child = subprocess.Popen(
        [os.environ["TENTER_BIN"], *fixed, *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 3):
        sys.exit(f"tenter {shlex.join(fixed)} exited with {child.returncode}")
    stats = json.loads((scratch / "report.json").read_text())["stats"]
    return Run(stats["steps"], stats["seconds"], usage.ru_maxrss)


def through_the_adapter(scratch: Path) -> float:
    requests = scratch / "requests"
    size = ["--jobs=1", "--cases=2000", "--"]
    recording = f"tee {shlex.quote(str(requests))} | {shlex.join(ADAPTER)}"
    certify(scratch, "store", *size, "sh", "-c", recording)
    driven = certify(scratch, "store", *size, *ADAPTER)
    with requests.open() as lines:
        started = time.perf_counter()
        subprocess.run(ADAPTER, stdin=lines, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) / driven.seconds


def two_jobs(suite: str) -> Callable[[Path], float]:
    def measure(scratch: Path) -> float:
        one, two = (certify(scratch, suite, f"--jobs={jobs}") for jobs in (1, 2))
        return two.rate / one.rate

    return measure


def memory(scratch: Path) -> float:
    few, many = (certify(scratch, "store", f"--cases={cases}") for cases in (3000, 30000))
    return many.peak_kib / few.peak_kib


def long_cases(suite: str) -> Callable[[Path], float]:
    def measure(scratch: Path) -> float:
        short = certify(scratch, suite, "--jobs=1", "--cases=2000")
        long = certify(scratch, suite, "--jobs=1", "--cases=300", "--stretch=10")
        return short.rate / long.rate

    return measure


def main() -> None:
    measures = [
        (
            "Steps a second through a light Python store, against it reading a file",
            "at least 0.8",
            through_the_adapter,
        ),
        *(
            (f"`--jobs 2` against `--jobs 1`, {suite} in process", "at least 1.8", two_jobs(suite))
            for suite in SUITES
        ),
        ("Peak memory at ten times the cases", "at most 1.2", memory),
        *(
            (f"Time a step in {suite} cases ten times as long", "at most 1.2", long_cases(suite))
            for suite in SUITES
        ),
    ]
    print(f"| Measure | Target | Median of {ROUNDS} | Range |\n|---|---|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, target, measure in measures:
            ratios = [measure(Path(scratch)) for _ in range(ROUNDS)]
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"| {name} | {target} | {statistics.median(ratios):.2f} | {spread} |")


if __name__ == "__main__":
    main()
