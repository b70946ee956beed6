"""Tenter raises no false alarm on correct subjects, and catches the broken JWT variants."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from false_alarms import NOT_HARDENED
from launch import adapter

ROOT = Path(__file__).parents[2]
CASES = {"store": 150, "authorizer": 800, "runtime": 500}
OTHER_SHAPES = {
    "jwt",
    "jwt and jwtChecks",
    "revoke",
    "tenantGrants",
    "tenantTokens",
    "exchange",
    "tokenOnly",
}


def tenter(out, arguments, command):
    """Return the exit code, the report and the terminal output."""
    result = subprocess.run(
        [os.environ["TENTER_BIN"], *arguments, "--out", out, "--", *adapter(command)],
        capture_output=True,
        text=True,
        check=False,
    )
    output = result.stdout + result.stderr
    assert (out / "report.json").exists(), output
    return result.returncode, json.loads((out / "report.json").read_bytes()), output


def certify(out, suite, command, *options):
    arguments = ["certify", suite, "--seed", "7", "--cases", str(CASES[suite]), *options]
    return tenter(out, arguments, command)


def with_status(report, status):
    return {row["id"] for row in report["requirements"] if row["status"] == status}


@pytest.mark.parametrize(
    "command",
    [
        "light_store.py",
        "free_store.py --seed 1 --capabilities=",
        "free_store.py --seed 2 --capabilities=batch,paging",
        "free_store.py --seed 3 --capabilities=subscribe,copy,delete",
        "free_store.py --seed 4 --capabilities=appendOnly,list,copy,truncate,snapshots",
        "free_store.py --seed 5 --capabilities=durable,shared,concurrent,delete",
    ],
)
@pytest.mark.sampled
def test_a_correct_store_passes(tmp_path, command):
    code, report, output = certify(tmp_path, "store", command)
    assert (code, report["verdict"]) == (0, "pass"), output


@pytest.mark.parametrize(
    "command",
    [
        "jwt_authorizer.py",
        "free_authorizer.py --seed 0 --tokens chain",
        "free_authorizer.py --seed 2 --tokens chain",
        "free_authorizer.py --seed 1 --tokens handle",
        "free_authorizer.py --seed 2 --capabilities=",
        "free_authorizer.py --seed 3 --capabilities=rules,resources,lifecycle",
        "free_authorizer.py --seed 4 --capabilities=delegation,loomWire",
        "free_authorizer.py --seed 5 --tokens chain --capabilities=delegation,attenuate",
        "free_authorizer.py --seed 6 --tokens handle --capabilities=delegation,expiry,wildcard",
    ],
)
@pytest.mark.sampled
def test_a_correct_authorizer_passes(tmp_path, command):
    code, report, output = certify(tmp_path, "authorizer", command)
    assert (code, report["verdict"]) == (0, "pass"), output


@pytest.mark.parametrize(
    ("options", "profile"),
    [
        ("", "full"),
        (f"--capabilities={NOT_HARDENED}", "full"),
        ("--capabilities=", "core"),
        ("--capabilities=timers,access,budgets", "core"),
    ],
)
@pytest.mark.sampled
def test_a_correct_runtime_passes(tmp_path, options, profile):
    command = f"free-runtime/adapter.mjs {options}"
    code, report, output = certify(tmp_path, "runtime", command, "--profile", profile)
    assert (code, report["verdict"]) == (0, "pass"), output


@pytest.mark.parametrize("seed", [0, 1, 2], ids=["no refusals", "on writes", "on reads too"])
@pytest.mark.parametrize("suite", ["store", "authorizer"])
@pytest.mark.sampled
def test_every_requirement_holds_with_every_capability(tmp_path, suite, seed):
    command = f"free_{suite}.py --seed {seed}"
    code, report, output = certify(tmp_path, suite, command, "--profile", "full")
    assert code == 0, output
    rows = [row for row in report["requirements"] if row["needs"] not in OTHER_SHAPES]
    assert with_status(report, "held") == {row["id"] for row in rows}


@pytest.mark.parametrize(
    ("flag", "requirement"),
    [
        ("--no-signature-check", "delegation.forged-denied"),
        ("--ignore-expiry", "delegation.expires"),
    ],
)
def test_a_broken_jwt_authorizer_fails_in_three_steps(tmp_path, flag, requirement):
    code, report, output = certify(tmp_path, "authorizer", f"jwt_authorizer.py {flag}")
    failures = [each for each in report["failures"] if each["requirement"] == requirement]
    assert code == 1, output
    assert failures, output
    assert failures[0]["steps"] <= 3, output

    replay = ["replay", tmp_path / failures[0]["file"]]
    assert tenter(tmp_path / "broken", replay, f"jwt_authorizer.py {flag}")[0] == 1
    assert tenter(tmp_path / "repaired", replay, "jwt_authorizer.py")[0] == 0


def test_the_vectors_replay_on_loom_tokens(tmp_path):
    code, report, output = tenter(tmp_path, ["replay", ROOT / "vectors"], "free_authorizer.py")
    assert code == 0, output
    assert {"wire.token", "wire.ref", "access.scoped"} <= with_status(report, "held")


def append(execution, sequence, tenant="t1"):
    event = {
        "id": f"{execution}-{sequence}",
        "workflowId": "wf",
        "executionId": execution,
        "eventType": "EXECUTION_STARTED",
        "sequence": sequence,
        "timestamp": 1000,
        "payload": {},
    }
    return {"op": "append", "tenant": tenant, "execution": execution, "event": event}


COPY = {"op": "copyPrefix", "tenant": "t1", "from": "a", "to": "b", "through": 0, "metadata": {}}
CONFIGURE = {"op": "configure", "secret": "s" * 32, "grants": {"wf": ["deploy"]}}
AUTHORIZE = {"op": "authorize", "workflowId": "wf", "toolId": "deploy", "now": 1000}


@pytest.mark.parametrize(
    ("suite", "capabilities", "requests", "promise"),
    [
        ("store", "", [append("a", 0), append("a", 2)], "no gaps"),
        ("store", "", [append("a", 0), append("a", 0)], "needs appendOnly"),
        ("store", "", [append("a", 0, "t" * 1024), append("a", 0, "t" * 1025)], "1,024 bytes"),
        ("store", "", [append("a", 0), COPY], "needs its capability"),
        ("store", "copy", [append("a", 0), COPY, COPY], "target is empty"),
        ("authorizer", "", [AUTHORIZE], "configure follows"),
        ("authorizer", "", [CONFIGURE, AUTHORIZE, {**AUTHORIZE, "now": 1}], "whole seconds"),
        ("authorizer", "", [{**CONFIGURE, "grants": {"wf": ["*"]}}], "needs wildcard"),
    ],
)
def test_a_free_subject_names_a_broken_promise(tmp_path, suite, capabilities, requests, promise):
    opening = [
        {"op": "hello", "protocol": 1, "suite": suite},
        {"op": "open", "space": "s", "dir": str(tmp_path), "fresh": True},
    ]
    lines = [json.dumps({"id": n, **each}) + "\n" for n, each in enumerate(opening + requests)]
    command = adapter(f"free_{suite}.py --capabilities={capabilities}")

    result = subprocess.run(command, input="".join(lines).encode(), capture_output=True, check=True)

    *accepted, last = map(json.loads, result.stdout.splitlines())
    assert all("ok" in reply for reply in accepted)
    assert last["error"]["kind"] == "internal"
    assert promise in last["error"]["message"]
