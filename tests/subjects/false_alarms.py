"""Runs correct subjects that take the protocol's liberties, and prints the steps as Markdown.

Usage: TENTER_BIN=BINARY python3 tests/subjects/false_alarms.py SUITE [--steps N] [--jobs N]

The subjects take turns, each turn with a new seed. It exits with 1 at the first run that does not
pass, and leaves that run's reports in tenter-out.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from free_service import VARIANTS
from launch import adapter

IN_MEMORY = "appendOnly,batch,list,paging,subscribe,copy,delete,truncate,snapshots,concurrent"
NOT_HARDENED = (
    "storeFailures,timers,continuations,subscribe,access,budgets,records,stamps,codecs,crypto,"
    "lineage,migrations,restore,dispatch,forks"
)
COMMANDS = {
    "store": [
        "free_store.py",
        f"free_store.py --capabilities={IN_MEMORY}",
        "free_store.py --capabilities=batch,paging,subscribe,copy,delete",
        "free_store.py --capabilities=appendOnly,list,truncate,snapshots",
    ],
    "authorizer": [
        "free_authorizer.py",
        "free_authorizer.py --tokens=chain",
        "free_authorizer.py --tokens=handle",
        "free_authorizer.py --capabilities=rules,resources,lifecycle",
    ],
    "runtime": [
        "free-runtime/adapter.mjs",
        f"free-runtime/adapter.mjs --capabilities={NOT_HARDENED}",
        "free-runtime/adapter.mjs --capabilities=",
        "free-runtime/adapter.mjs --capabilities=storeFailures,timers,continuations,access,budgets",
        "free-runtime/adapter.mjs --capabilities=records,codecs,access,forks,migrations,lineage",
    ],
    "service": [" ".join(["free_service.py", *flags]) for flags in VARIANTS],
}
COLUMNS = ["runs", "cases", "steps", "refused"]


def certify(suite: str, command: str, seed: int, options: list[str], out: Path) -> dict[str, int]:
    subject = adapter(f"{command} --seed={seed}")
    tenter = [os.environ["TENTER_BIN"], "certify", suite, f"--seed={seed}", f"--out={out}"]
    run = subprocess.run([*tenter, *options, "--", *subject], stdout=subprocess.PIPE, check=False)
    if run.returncode != 0:
        sys.exit(f"{command} did not pass on seed {seed}:\n{run.stdout.decode()}")
    stats = json.loads((out / "report.json").read_bytes())["stats"]
    return {"runs": 1} | {column: stats[column] for column in COLUMNS[1:]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=COMMANDS)
    parser.add_argument("--steps", type=int, default=10_000_000)
    parser.add_argument("--jobs")
    arguments = parser.parse_args()
    options = [f"--jobs={arguments.jobs}"] if arguments.jobs else []
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    overall: Counter[str] = Counter()
    for seed, command in enumerate(itertools.cycle(COMMANDS[arguments.suite]), start=1):
        counts = certify(arguments.suite, command, seed, options, Path("tenter-out"))
        totals[f"`{command}`"].update(counts)
        overall.update(counts)
        print(f"{overall['steps']:,} steps", file=sys.stderr)
        if overall["steps"] >= arguments.steps:
            break
    print("| Subject | Runs | Cases | Steps | Refusals |\n|---|---:|---:|---:|---:|")
    for name, total in (totals | {"All": overall}).items():
        print(f"| {name} | {' | '.join(f'{total[column]:,}' for column in COLUMNS)} |")


if __name__ == "__main__":
    main()
