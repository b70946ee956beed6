"""Run Tenter ($TENTER_BIN) on one round of faults, or on the correct bases."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from blind_subjects.catalogue import BASES, ROUNDS, SUBJECTS
from blind_subjects.subject import Object

SERVE = Path(__file__).with_name("serve.py")
HELD, VIOLATED = 0, 1


@dataclass(frozen=True)
class Run:
    code: int
    report: Object
    seconds: float
    log: str


def certify(tenter: str, name: str, seed: int) -> Run:
    with tempfile.TemporaryDirectory() as out:
        options = ["--generated-only", "--seed", str(seed), "--out", out, "--fail-fast"]
        adapter = [sys.executable, str(SERVE), name]
        command = [tenter, "certify", SUBJECTS[name].suite, *options, "--", *adapter]
        started = time.monotonic()
        done = subprocess.run(command, capture_output=True, check=False)
        seconds = time.monotonic() - started
        path = Path(out, "report.json")
        report = json.loads(path.read_bytes()) if path.exists() else {}
    return Run(done.returncode, report, seconds, done.stderr.decode(errors="replace"))


def summary(name: str, run: Run) -> str:
    failures = ", ".join(
        f"{failure['requirement']} ({failure['steps']} steps)"
        for failure in run.report.get("failures", [])
    )
    cases = run.report.get("stats", {}).get("cases", "-")
    line = f"{name:34} exit {run.code}  {cases:>6} cases {run.seconds:6.1f} s  {failures}"
    if name not in BASES and run.code != VIOLATED:
        line += f"MISSED: {SUBJECTS[name].__doc__}"
    return line.rstrip()


def main() -> int:
    groups = {**ROUNDS, "bases": BASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("round", choices=groups)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", metavar="NAME")
    args = parser.parse_args()
    tenter = os.environ.get("TENTER_BIN")
    if not tenter:
        parser.error("set TENTER_BIN to the path of the tenter program")
    names = [name for name in groups[args.round] if args.only in (None, name)]
    if not names:
        parser.error(f"round {args.round} has no subject called {args.only!r}")

    codes = []
    for name in names:
        run = certify(tenter, name, args.seed)
        print(summary(name, run), flush=True)
        if run.code not in (HELD, VIOLATED):
            sys.stderr.write(run.log)
        codes.append(run.code)

    if args.round == "bases":
        print(f"passed {codes.count(HELD)} of {len(codes)}")
        return int(any(codes))
    found = codes.count(VIOLATED)
    print(f"found {found} of {len(codes)} ({found / len(codes):.0%})")
    return 0


if __name__ == "__main__":
    sys.exit(main())
