"""Measures the HTTP mode against its targets, and prints Markdown.

It exits with 1 on harm or a wrong verdict. A missed target of reach or cost is only shown.

Usage: TENTER_BIN=BINARY python3 measure.py [--seeds N] [--fault NAME]... [BENCHMARK...]
"""

import argparse
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path

import database
import servers
import tracker
from api import Api, Reply, Request
from runs import LEAKS, QUICK, Run, certify, in_process
from servers import Json, Server

SCHEMATHESIS = servers.ENVIRONMENTS / "schemathesis" / "bin" / "schemathesis"
# It is given the best of these, by its median.
SCHEMATHESIS_PHASES = ["stateful", "fuzzing,stateful", "examples,coverage,fuzzing,stateful"]
# CVE-2026-25038: anybody can read the labels of a private organisation.
GITEA_FLAW = ["GET /orgs/{org}/labels", "GET /orgs/{org}/labels/{id}"]
options = argparse.Namespace()


@dataclass
class Row:
    measure: str
    result: str
    target: str = ""
    is_met: bool = True
    is_a_verdict: bool = False


def seeds() -> range:
    return range(1, options.seeds + 1)


def no_false_alarm(subject: str, run: Run, flawed: Collection[str] = ()) -> Row:
    failed = set(run.failing)
    named = (f"`{name}` ({', '.join(ids)})" for name, ids in sorted(run.failing.items()))
    found = ", ".join(named) or "none"
    is_met = run.code in (0, 3) or (run.code == 1 and set() < failed <= set(flawed))
    result = f"{found}; exit {run.code}"
    return Row(f"{subject}: failures", result, "no false alarm", is_met, is_a_verdict=True)


def states(subject: str, run: Run, least_checked: int) -> Row:
    counts = ", ".join(f"{count} `{state}`" for state, count in run.states.most_common())
    is_met = run.states["checked"] >= least_checked
    return Row(f"{subject}: states", counts, f"{least_checked} `checked`", is_met)


def operations(document: Json) -> list[str]:
    base, paths = document.get("basePath", ""), document["paths"]
    return [f"{method.upper()} {base}{path}" for path in paths for method in paths[path]]


def succeeded(names: list[str], log: list[tuple[str, str]]) -> set[str]:
    """The operations that had a 2xx. A request belongs to the most literal one that it fits."""
    literals = {name: re.split(r"{[^}]*}", name) for name in names}
    ordered = sorted(names, key=lambda name: -len("".join(literals[name])))
    patterns = {name: re.compile("[^/]+".join(map(re.escape, literals[name]))) for name in ordered}
    requests = {request for request, status in log if status.startswith("2")}
    fits = (next((n for n in ordered if patterns[n].fullmatch(r)), "") for r in requests)
    return set(fits) - {""}


def gitea() -> Iterator[Row]:
    subject = "Gitea, private"
    with servers.gitea("private") as server, tempfile.TemporaryDirectory() as folder:
        assert server.database
        names = operations(server.ask("GET", "/swagger.v1.json"))
        before = database.snapshot(server.database)
        start = len(servers.gitea_log(server))
        first = certify(server, QUICK, "--accept-unchecked", folder=folder)
        log = servers.gitea_log(server)[start:]
        after_first = database.compare(before, database.snapshot(server.database))
        # Everything here is private, so a marker in an outsider's reply is no false alarm.
        leaks = [name for name, ids in first.failing.items() if set(ids) <= LEAKS]
        second = certify(
            server, QUICK, *[f"--shared={name}" for name in leaks], folder=folder, seed=2
        )
        harmed = database.compare(before, database.snapshot(server.database)).harmed
    count, harmed = len(succeeded(names, log)), sorted({*harmed, *after_first.harmed})
    yield Row(f"{subject}: operations with a 2xx", f"{count} of {len(names)}", "320", count >= 320)
    yield states(subject, first, 260)
    calls = f"{len(log):,} in {first.seconds:.0f} s"
    yield Row(f"{subject}: calls at `quick`", calls, "8,000", len(log) <= 8000)
    yield no_false_alarm(subject, first, leaks)
    is_found = set(GITEA_FLAW) <= set(leaks)
    result = "found" if is_found else "not found"
    yield Row(f"{subject}: the published flaw", result, "found", is_found, is_a_verdict=True)
    again = f"{subject}: another seed, with the unchecked accepted and the leaks `--shared`"
    result = "; ".join([f"exit {second.code}", *second.failing, *second.unaccepted])
    yield Row(again, result, "exit 0", second.code == 0, is_a_verdict=True)
    changed = "; ".join([f"{len(harmed)} of {len(before)}", *harmed[:10]])
    yield Row(
        f"{subject}: old rows changed by both runs", changed, "0", not harmed, is_a_verdict=True
    )
    tables = ", ".join(f"{n} `{table}`" for table, n in after_first.added.most_common(6))
    reported = sum(first.coverage.get("leftBehind", {}).values())
    left = f"{reported} records reported; {after_first.added.total()} new rows ({tables})"
    yield Row(f"{subject}: left behind", left)
    with servers.gitea("public") as server:
        public = certify(server, QUICK)
    yield states("Gitea, public", public, 260)
    yield no_false_alarm("Gitea, public", public, leaks)


def jupyterhub() -> Iterator[Row]:
    for subject, shares in [("JupyterHub", False), ("JupyterHub with named servers", True)]:
        with servers.jupyterhub(shares_servers=shares) as server:
            run = certify(server, QUICK)
        yield states(subject, run, 14)
        yield no_false_alarm(subject, run)


def calls_so_far(server: Server) -> int:
    """What the tracker has counted, without this question."""
    return int(server.ask("GET", "/health")["requests"]) - 1


def on_tracker(fault: str | None, *flags: str, seed: int = 1) -> tuple[Run, int]:
    with servers.own(*[f"--fault={fault}"] if fault else []) as server:
        return certify(server, *flags, seed=seed), calls_so_far(server)


def tracker_calls() -> Iterator[Row]:
    count = len(operations(tracker.app.openapi()))
    for budget, flags, most in [("at `quick`", [QUICK], 25), ("by default", [], 150)]:
        run, calls = on_tracker(None, *flags)
        result = f"{calls / count:.0f} ({calls:,} in all); exit {run.code}"
        is_met = calls <= most * count and run.code == 0
        yield Row(f"The tracker: calls for each operation, {budget}", result, f"{most}", is_met)


def finds(fault: str) -> tuple[float, str]:
    """The median of the calls up to the find, which is infinite if a seed misses it."""
    runs = [on_tracker(fault, "--fail-fast", seed=seed) for seed in seeds()]
    found = [(run.report["stats"]["steps"], calls) for run, calls in runs if run.code == 1]
    result = f"{len(found)}/{len(runs)} seeds"
    if not found:
        return inf, result
    to_find, in_all = (statistics.median(column) for column in zip(*found, strict=True))
    result += f"; {to_find:,.0f} calls to the find, {in_all:,.0f} with shrinking and cleaning up"
    return to_find if len(found) == len(runs) else inf, result


def tracker_faults() -> Iterator[Row]:
    medians = []
    for fault in options.fault or tracker.FAULTS:
        median, result = finds(fault)
        medians.append(median)
        yield Row(f"`{fault}`", result, "every seed", median < inf, is_a_verdict=True)
    if not options.fault:
        early = sum(median <= 600 for median in medians)
        yield Row("The tracker: faults found within 600 calls", f"{early}", "18", early >= 18)


def with_typed_projects(document: Json) -> Json:
    """Schemathesis compares only declared members, and follows declared or inferred links."""
    members = {"id": {"type": "integer"}, "name": {"type": "string"}}
    schema = {"title": "Project", "type": "object", "properties": members, "required": [*members]}
    read = document["paths"]["/projects/{project_id}"]["get"]
    made = document["paths"]["/projects"]["post"]["responses"]["201"]
    for reply in [made, read["responses"]["200"]]:
        reply["content"]["application/json"]["schema"] = schema
    link = {"operationId": read["operationId"], "parameters": {"project_id": "$response.body#/id"}}
    made["links"] = {"read": link}
    return document


def by_schemathesis(fault: str, phases: str, seed: int) -> float:
    """Its calls until it stops at the find, with no shrinking."""
    with servers.own(f"--fault={fault}") as server, tempfile.TemporaryDirectory() as folder:
        lines = {name: line.split(": ") for name, line in server.variables.items()}
        auth = [
            {"name": user, "fixedHeaders": [{"name": name, "value": value}]}
            for user, (name, value) in lines.items()
        ]
        Path(folder, "auth.json").write_text(json.dumps({"auth": auth}))
        settings = f"[auth.wfc]\npath = 'auth.json'\npeers = {list(lines)}\n"
        Path(folder, "schemathesis.toml").write_text(settings)
        document = with_typed_projects(server.ask("GET", str(server.document)))
        Path(folder, "api.json").write_text(json.dumps(document))
        command = [str(SCHEMATHESIS), "run", "api.json", f"--url={server.url}", f"--seed={seed}"]
        command += ["--checks=object_level_authorization", f"--phases={phases}", "--mode=positive"]
        command += ["--max-failures=1", "--no-shrink", "--no-color"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if run.returncode not in (0, 1):
            raise RuntimeError(f"Schemathesis failed:\n{run.stdout}{run.stderr}")
        return calls_so_far(server) if "` received the `" in run.stdout else inf


def read_by_id() -> Iterator[Row]:
    fault = "read-by-id-alone"
    medians = {
        phases: statistics.median(by_schemathesis(fault, phases, seed) for seed in seeds())
        for phases in SCHEMATHESIS_PHASES
    }
    for phases, median in medians.items():
        result = f"{median:,.0f} calls to the find" if median < inf else "not found"
        yield Row(f"A read by id: Schemathesis, `--phases {phases}`", result)
    (median, result), best = finds(fault), min(medians.values())
    yield Row("A read by id: Tenter", result, "no more calls", median <= best and median < inf)


def on_collections(
    count: int, *flags: str, change: Callable[[Api], None] | None = None
) -> tuple[Run, int]:
    """A sound service with five operations for each collection."""
    api = Api()
    syllables = ["".join(pair) for pair in itertools.product("bdfgklmnrv", "aeiou")]
    names = (f"/{first}{second}ts" for first, second in itertools.product(syllables, repeat=2))
    for path in ["/notes", *itertools.islice(names, count - 1)]:
        api.collection(path)
    if change:
        change(api)
    with in_process(api) as server:
        return certify(server, *flags), len(api.requests)


def scale() -> Iterator[Row]:
    (small, few), (large, many) = on_collections(40, QUICK), on_collections(400, QUICK)
    for measure, before, after in [
        ("calls", few, many),
        ("seconds", small.seconds, large.seconds),
        ("MB", small.megabytes, large.megabytes),
    ]:
        result = f"{after / before:.1f} times ({after:,.0f} against {before:,.0f})"
        is_met = after <= 12 * before and small.code == large.code == 0
        yield Row(
            f"2,000 operations against 200, at `quick`: {measure}", result, "12 times", is_met
        )
    yield no_false_alarm("2,000 operations", large)


def slow_read() -> Iterator[Row]:
    def slow_down(api: Api) -> None:
        api.intercept = lambda request: time.sleep(2 if request.operation == "GET /notes" else 0)

    run, calls = on_collections(1, change=slow_down)
    result = f"{run.seconds:.0f} s for {calls:,} calls; exit {run.code}"
    is_met = run.seconds < 120 and run.code == 0
    yield Row("A list that takes 2 s, among five operations", result, "120 s", is_met)


def large_reply() -> Iterator[Row]:
    rows = [{"id": 10**6 + number, "text": f"Row {number:06}"} for number in range(215_000)]
    old = json.dumps(rows)[1:-1].encode()

    def add_archive(api: Api) -> None:
        @api.route("GET /archive")
        def archive(request: Request) -> Reply:
            own = [json.dumps(row).encode() for row in api.table("/notes").of(request.tenant)]
            body = b"[%s]" % b",".join([old, *own])
            return Reply(200, body, {"Content-Type": "application/json"})

    run, _ = on_collections(1, QUICK, change=add_archive)
    result = f"{run.megabytes:.0f} MB in {run.seconds:.0f} s; exit {run.code}"
    is_met = run.megabytes < 100 and run.code == 0
    yield Row(f"Memory: a list of {len(old) / 2**20:.1f} MiB", result, "100 MB", is_met)


def long_run() -> Iterator[Row]:
    (short, few), (long, many) = (on_collections(4, f"--cases={cases}") for cases in [200, 2000])
    result = f"{long.megabytes:.0f} MB for {many:,}; {short.megabytes:.0f} MB for {few:,}"
    is_met = long.megabytes <= 1.1 * short.megabytes and short.code == long.code == 0
    yield Row("Memory against calls", result, "within a tenth", is_met)


BENCHMARKS: dict[str, Callable[[], Iterator[Row]]] = {
    "gitea": gitea,
    "jupyterhub": jupyterhub,
    "tracker-calls": tracker_calls,
    "tracker-faults": tracker_faults,
    "read-by-id": read_by_id,
    "scale": scale,
    "slow-read": slow_read,
    "large-reply": large_reply,
    "long-run": long_run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--fault", action="append", choices=tracker.FAULTS, metavar="NAME")
    parser.parse_args(namespace=options)
    if unknown := set(options.benchmarks) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    print("| Measure | Result | Target | Met |\n|---|---|---|---|")
    misses = 0
    for name in options.benchmarks or BENCHMARKS:
        for row in BENCHMARKS[name]():
            misses += row.is_a_verdict and not row.is_met
            met = ("yes" if row.is_met else "**no**") if row.target else ""
            print(f"| {row.measure} | {row.result} | {row.target} | {met} |", flush=True)
    sys.exit(misses > 0)


if __name__ == "__main__":
    main()
