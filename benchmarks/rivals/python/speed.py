"""Measure A: checked steps per CPU-second, in process, on the correct store."""

from statistics import median

from faults import CORRECT
from markdown import print_table
from tools import Result, Task, Tool, proptest, tenter_in_process

CASES = 20_000
# Far more than a round needs. A round that meets it is an error.
CAP = 120
STYLES = {"steps": "proptest, looks as transitions", "invariant": "proptest, looks as invariant"}
HEADER = [
    "Tool",
    "Steps per case",
    "Writes",
    "Events read per step",
    "Steps per CPU-second",
    "Tenter's multiple (range)",
]


def measure(rounds: int) -> None:
    length = _ratio([_passing(tenter_in_process, 0, CASES)], "steps", "cases")
    tools: dict[str, Tool] = {"Tenter": tenter_in_process}
    tools |= {name: _matched(style, length) for style, name in STYLES.items()}
    results: dict[str, list[Result]] = {name: [] for name in tools}
    # The tools take turns, so that a change in the machine's load meets them all.
    for seed in range(1, rounds + 1):
        for name, tool in tools.items():
            results[name].append(_passing(tool, seed, CASES))
    rows = [[name, *_cells(own, results["Tenter"])] for name, own in results.items()]
    print_table(f"A. Checked steps: median of {rounds} rounds of {CASES:,} cases", HEADER, rows)


def _matched(style: str, length: float) -> Tool:
    """proptest with about `length` steps a case. Steps grow linearly with transitions."""
    low, high = 1, 41
    at_low, at_high = (
        _ratio([_passing(proptest(style, most), 0, CASES // 10)], "steps", "cases")
        for most in (low, high)
    )
    return proptest(style, round(low + (length - at_low) * (high - low) / (at_high - at_low)))


def _passing(tool: Tool, seed: int, cases: int) -> Result:
    result = tool(Task(CORRECT, seed, cases, CAP))
    if result.shrunk is not None or result.was_capped:
        raise RuntimeError(f"a tool did not pass the correct store: {result}")
    return result


def _cells(own: list[Result], tenters: list[Result]) -> list[str]:
    multiples = [_rate(tenter) / _rate(one) for tenter, one in zip(tenters, own, strict=True)]
    multiple = f"{median(multiples):.2f} ({min(multiples):.2f} to {max(multiples):.2f})"
    return [
        f"{_ratio(own, 'steps', 'cases'):.1f}",
        f"{_ratio(own, 'writes', 'steps'):.0%}",
        f"{_ratio(own, 'events_read', 'steps'):.2f}",
        f"{median(map(_rate, own)):,.0f}",
        "" if own is tenters else multiple,
    ]


def _rate(result: Result) -> float:
    return result.work["steps"] / result.seconds


def _ratio(results: list[Result], above: str, below: str) -> float:
    return sum(one.work[above] for one in results) / sum(one.work[below] for one in results)
