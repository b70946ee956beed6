"""Runs Hypothesis once on one store. Usage: hypothesis_attempt.py FAULT SEED CASES MOST_STEPS

Each shorter failure is printed at once, so a find counts even if the cap interrupts shrinking.
"""

import json
import math
import sys
from contextlib import suppress
from typing import ClassVar

from faults import STORES
from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis.stateful import run_state_machine_as_test
from machine import StoreMachine
from store import SequenceTaken

FAILURES = (AssertionError, SequenceTaken)


class Reporting(StoreMachine):
    fault: ClassVar[str]
    shortest = math.inf

    def __init__(self) -> None:
        super().__init__(STORES[self.fault]())

    def teardown(self) -> None:
        # Tenter counts the look that shows a fault, so a failed invariant is one more step.
        length = self.steps + self.is_looking
        if isinstance(sys.exception(), FAILURES) and length < Reporting.shortest:
            Reporting.shortest = length
            print(json.dumps({"shrunk": length}), flush=True)


def search_settings(cases: int, most_steps: int) -> settings:
    """Leaves out all work but finding one failure and shrinking it."""
    return settings(
        max_examples=cases,
        stateful_step_count=most_steps,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        database=None,
        deadline=None,
        # Hypothesis turns this on under CI.
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )


def main(fault: str, seed_number: int, cases: int, most_steps: int) -> None:
    Reporting.fault = fault
    machine = seed(seed_number)(Reporting)
    with suppress(*FAILURES):
        run_state_machine_as_test(machine, settings=search_settings(cases, most_steps))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
