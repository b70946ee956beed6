"""Compares Tenter's store suite with proptest-state-machine and Hypothesis."""

import argparse

import finding
import speed
from tools import Tool, hypothesis, proptest, tenter_in_process, tenter_with_adapter

PARTS = ["speed", "rust", "python"]


def rust_tools() -> dict[str, Tool]:
    return {
        "Tenter": tenter_in_process,
        "proptest, transitions": proptest("steps", 50),
        "proptest, invariant": proptest("invariant", 20),
    }


def python_tools() -> dict[str, Tool]:
    return {"Tenter": tenter_with_adapter, "Hypothesis": hypothesis(10)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone")
    parts = parser.parse_args().only or PARTS
    if "speed" in parts:
        speed.measure(rounds=5)
    if "rust" in parts:
        finding.measure("B. Rust stores", rust_tools(), seeds=50)
    if "python" in parts:
        finding.measure("B. Python stores", python_tools(), seeds=5)


if __name__ == "__main__":
    main()
