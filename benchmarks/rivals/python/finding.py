"""Measure B: the CPU time to find and shrink each fault."""

from collections.abc import Iterable
from statistics import geometric_mean, mean, median

from faults import CORRECT, FAULTS
from markdown import print_table
from tools import Result, Task, Tool

CAP = 10
# So many that only a find or the cap ends an attempt.
CASES = 100_000_000
CONTROL_CASES = 100

# One tool's attempts, by fault.
Attempts = dict[str, list[Result]]


def measure(title: str, tools: dict[str, Tool], seeds: int) -> None:
    """Compares the first tool with each of the others."""
    start_ups = {name: _start_up(tool) for name, tool in tools.items()}
    results: dict[str, Attempts] = {name: {fault: [] for fault in FAULTS} for name in tools}
    for fault in FAULTS:
        for seed in range(1, seeds + 1):
            for name, tool in tools.items():
                results[name][fault].append(tool(Task(fault, seed, CASES, CAP)))
    _print_faults(f"{title}: found, mean CPU ms, mean shrunk steps", results)
    _print_totals(f"{title}: totals", results, start_ups)


def _start_up(tool: Tool) -> float:
    """The cost of one case. The control before it also fills the caches of compiled Python."""
    if tool(Task(CORRECT, 0, CONTROL_CASES, CAP)).shrunk is not None:
        raise RuntimeError("a tool failed the correct store, so its finds would mean nothing")
    return median(tool(Task(CORRECT, seed, 1, CAP)).seconds for seed in range(3))


def _print_faults(title: str, results: dict[str, Attempts]) -> None:
    header = ["Fault", *(cell for name in results for cell in (name, "ms", "steps"))]
    rows = [
        [f"`{fault}`", *(cell for own in results.values() for cell in _cells(own[fault]))]
        for fault in FAULTS
    ]
    print_table(title, header, rows)


def _cells(results: list[Result]) -> list[str]:
    return [_found(results), f"{1000 * _seconds(results) / len(results):,.1f}", _length(results)]


def _print_totals(title: str, results: dict[str, Attempts], start_ups: dict[str, float]) -> None:
    tenter = next(iter(results.values()))
    columns = [
        _totals(own, start_ups[name]) | _against(own, tenter) for name, own in results.items()
    ]
    rows = [[label, *(column.get(label, "") for column in columns)] for label in columns[-1]]
    print_table(title, ["", *results], rows)


def _totals(own: Attempts, start_up: float) -> dict[str, str]:
    results = _every(own)
    return {
        "Found": _found(results),
        f"Stopped by the {CAP} s cap": str(sum(result.was_capped for result in results)),
        "Mean shrunk steps": _length(results),
        "Start-up ms, included in each attempt": f"{1000 * start_up:.1f}",
        "CPU seconds": f"{_seconds(results):.2f}",
        "Elapsed seconds": f"{sum(result.elapsed for result in results):.2f}",
    }


def _against(own: Attempts, tenter: Attempts) -> dict[str, str]:
    if own is tenter:
        return {}
    # One slow fault can decide the total, so the typical fault is shown too.
    ratios = [_seconds(own[fault]) / _seconds(tenter[fault]) for fault in FAULTS]
    return {
        "CPU over Tenter's, in total": f"{_seconds(_every(own)) / _seconds(_every(tenter)):.2f}",
        "CPU over Tenter's, geometric mean of faults": f"{geometric_mean(ratios):.2f}",
        "Faults where Tenter is faster": f"{sum(ratio > 1 for ratio in ratios)}/{len(ratios)}",
    }


def _every(attempts: Attempts) -> list[Result]:
    return [result for results in attempts.values() for result in results]


def _seconds(results: Iterable[Result]) -> float:
    return sum(result.seconds for result in results)


def _found(results: list[Result]) -> str:
    return f"{sum(result.shrunk is not None for result in results)}/{len(results)}"


def _length(results: list[Result]) -> str:
    lengths = [result.shrunk for result in results if result.shrunk is not None]
    return f"{mean(lengths):.1f}" if lengths else "-"
