"""Runs Tenter on each blind authorizer fault, and prints a table of what it found.

python measure.py TENTER [SEEDS]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

SERVE = [sys.executable, str(Path(__file__).with_name("serve.py"))]


def steps_to_find(tenter: str, name: str, requirements: list[str], seed: int) -> int | None:
    with tempfile.TemporaryDirectory() as out:
        options = [f"--seed={seed}", "--fail-fast", "--generated-only", "--jobs=1", f"--out={out}"]
        options += [f"--only={requirement}" for requirement in requirements]
        command = [tenter, "certify", "authorizer", *options, "--", *SERVE, name]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode != 1:
            return None
        return int(json.loads(Path(out, "report.json").read_bytes())["stats"]["steps"])


def main(tenter: str, seeds: str = "1") -> None:
    print("| Fault | Found | Median steps |\n|---|--:|--:|")
    for fault in json.loads(subprocess.check_output([*SERVE, "--list"])):
        runs = [
            steps_to_find(tenter, fault["name"], fault["requirements"], seed + 1)
            for seed in range(int(seeds))
        ]
        found = [one for one in runs if one is not None]
        steps = round(median(found)) if found else "-"
        print(f"| {fault['name']} | {len(found)}/{seeds} | {steps} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
