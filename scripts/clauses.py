#!/usr/bin/env python3
"""Writes docs/clauses.md from scenarios/clauses.toml and the scenarios' `clauses` members."""

import json
import tomllib
from pathlib import Path
from typing import NotRequired, TypedDict

ROOT = Path(__file__).resolve().parents[1]
SCENARIOS = ROOT / "scenarios"
PAGE = ROOT / "docs" / "clauses.md"

INTRODUCTION = """\
# Clauses

Each clause of Loom's decision records ADR 0024 and ADR 0111 leads here to the requirements that \
check it and the scenarios that show it, or to the reason that it cannot be tested from outside. \
Of {total} clauses, {tested} are tested. The division into clauses, their summaries and the \
mapping are model-labelled. Where the records disagree, the later text holds.

`tenter requirements` explains the requirements, and `tenter replay FILE` runs a scenario. \
`scripts/clauses.py` writes this page from [clauses.toml](../scenarios/clauses.toml) and the \
scenarios' `clauses` members.
"""


class Clause(TypedDict):
    about: str
    requirements: NotRequired[list[str]]
    reason: NotRequired[str]


class Scenario(TypedDict):
    checks: list[str]
    clauses: NotRequired[list[str]]


def read_sections() -> dict[str, dict[str, Clause]]:
    """The clauses by heading, then by id."""
    return tomllib.loads((SCENARIOS / "clauses.toml").read_text("utf-8"))


def read_scenarios() -> dict[str, Scenario]:
    """The scenarios by name, such as `store/read-isolated`."""
    return {
        path.relative_to(SCENARIOS).with_suffix("").as_posix(): json.loads(path.read_bytes())
        for path in sorted(SCENARIOS.rglob("*.json"))
    }


def row(clause_id: str, clause: Clause, scenarios: dict[str, Scenario]) -> str:
    requirements = ", ".join(f"`{name}`" for name in clause.get("requirements", []))
    links = ", ".join(
        f"[{name}](../scenarios/{name}.json)"
        for name, scenario in scenarios.items()
        if clause_id in scenario.get("clauses", [])
    )
    evidence = clause.get("reason", links)
    return f"| `{clause_id}` | {clause['about']} | {requirements or 'none'} | {evidence} |"


def render() -> str:
    sections, scenarios = read_sections(), read_scenarios()
    tested = ["reason" not in clause for part in sections.values() for clause in part.values()]
    lines = [INTRODUCTION.format(total=len(tested), tested=sum(tested))]
    for heading, clauses in sections.items():
        lines += [f"## {heading}", "", "| Clause | About | Requirements | Scenarios, or why none |"]
        lines += ["|---|---|---|---|"]
        lines += [row(clause_id, clause, scenarios) for clause_id, clause in clauses.items()]
        lines += [""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
