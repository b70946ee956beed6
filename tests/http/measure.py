"""Counts the requests to the first find on each fault of the tracker, and prints them as Markdown.

Usage: TENTER_BIN=BINARY python3 measure.py [--seeds N] [--schemathesis PROGRAM] [FAULT...]
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import servers
import tracker


def by_tenter(fault: str, seed: int) -> tuple[int, int] | None:
    """The calls before the find, and the steps that it shrank to."""
    only = f"--only=service.{tracker.FAULTS[fault]}"
    with servers.own(f"--fault={fault}") as server, tempfile.TemporaryDirectory() as out:
        command = [os.environ["TENTER_BIN"], "certify", *server.flags, only, "--fail-fast"]
        environment = os.environ | server.variables
        options = [f"--seed={seed}", f"--out={out}"]
        subprocess.run([*command, *options], env=environment, capture_output=True, check=False)
        report = json.loads(Path(out, "report.json").read_bytes())
    failures = report["failures"]
    return (report["stats"]["steps"], failures[0]["steps"]) if failures else None


def by_schemathesis(program: str, fault: str | None) -> tuple[set[str], int]:
    """The titles of its failures with one tenant's credential, and how many requests it made."""
    arguments = [f"--fault={fault}"] if fault else []
    with servers.own(*arguments) as server, tempfile.TemporaryDirectory() as folder:
        command = [program, "run", server.url + server.document, "--checks=all", "--seed=1"]
        options = ["--max-examples=20", "--no-color", "-H", server.variables["ACME"]]
        run = subprocess.run([*command, *options], cwd=folder, capture_output=True, check=False)
        lines = run.stdout.decode().splitlines()
        titles = {line[2:] for line in lines if line.startswith("- ")}
        return titles, server.ask("GET", "/health")["requests"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(tracker.FAULTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--schemathesis")
    arguments = parser.parse_args()
    usual = by_schemathesis(arguments.schemathesis, None)[0] if arguments.schemathesis else set()
    print("| Fault | Found | Calls, median | Steps | Schemathesis |\n|---|---:|---:|---:|---|")
    for fault in arguments.faults:
        finds = list(filter(None, (by_tenter(fault, seed + 1) for seed in range(arguments.seeds))))
        medians = [f"{statistics.median(column):,.0f}" for column in zip(*finds, strict=True)]
        rival = ""
        if arguments.schemathesis:
            titles, requests = by_schemathesis(arguments.schemathesis, fault)
            rival = (
                f"{'; '.join(sorted(titles - usual)) or 'nothing new'}, in {requests:,} requests"
            )
        cells = [f"`{fault}`", f"{len(finds)}/{arguments.seeds}", *(medians or ["", ""]), rival]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
