"""The Python helper, seen from the other end of the pipe."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import tenter

pytestmark = pytest.mark.usefixtures("importable_helper")

TEMPLATES = Path(__file__).resolve().parents[2] / "adapters" / "templates" / "python"
BASES = """
import asyncio, os, subprocess, threading, tenter

class Store:
    def open(self): pass
    def append(self): pass
    def read(self): return []

class Runtime:
    seen = []
    def open(self): pass
    configure = start = resume = cancel = query = recover = advance = open
"""
READ = {"op": "read", "tenant": "t", "execution": "e", "from": 0}


def hello(suite="store"):
    return {"op": "hello", "protocol": 1, "suite": suite}


def serve(source, *requests, suite="store", served="Adapter"):
    """Pipelines the requests to `class Adapter`. The result also has `replies`, without ids."""
    script = f"{BASES}\n{textwrap.dedent(source)}\ntenter.serve({suite!r}, {served})"
    lines = [json.dumps({"id": n, **r}, ensure_ascii=False) + "\n" for n, r in enumerate(requests)]
    run = subprocess.run(
        [sys.executable, "-c", script], input="".join(lines), capture_output=True, encoding="utf-8"
    )
    run.replies = [json.loads(line) for line in run.stdout.split("\n")[:-1]]
    assert [reply.pop("id") for reply in run.replies] == list(range(len(run.replies)))
    return run


def test_capabilities_come_from_methods_and_declarations():
    source = """
    class Adapter(Store):
        version = "2.1"
        capabilities = ["durable"]
        def list_executions(self): pass
        def save_snapshot(self): pass
        def load_snapshot(self): pass
    """
    greeting, other_suite = serve(source, hello(), hello("runtime")).replies
    assert greeting["ok"] == {
        "protocol": 1,
        "name": "Adapter",
        "version": "2.1",
        "capabilities": ["durable", "list", "snapshots"],
    }
    assert other_suite["error"]["kind"] == "refused"


@pytest.mark.parametrize(
    ("member", "complaint"),
    [
        ("read = None", "lacks the method read"),
        ("def subscribe(self): pass", "lacks the method poll"),
        ("capabilities = ['batch']", "lacks the method append_batch"),
        ("capabilities = ['append_only']", "no capability 'append_only'"),
        ("def read(self, start): pass", "offers only tenant, execution, from_"),
    ],
)
def test_mistake_in_the_class_stops_the_adapter_at_once(member, complaint):
    run = serve(f"class Adapter(Store):\n    {member}", hello())
    assert (run.returncode, run.replies) == (1, [])
    assert complaint in run.stderr


def test_serve_explains_wrong_arguments():
    assert "not an instance" in serve("", served="Store()").stderr
    assert "the suites are store" in serve("", suite="stor", served="Store").stderr


def test_method_gets_the_fields_that_it_names():
    source = """
    class Adapter:
        def configure(self): pass
        def authorize(self, tool_id, resource, principal="nobody"):
            return [tool_id, resource, principal]
        def mint(self, **fields): return fields
    """
    run = serve(
        source,
        {"op": "open", "space": "s", "dir": ".", "fresh": True},
        {"op": "authorize", "workflowId": "w", "toolId": "x", "now": 0},
        {"op": "mint", "secret": "s", "issuedTo": "a", "grants": [], "later": 1},
        suite="authorizer",
    )
    assert [reply["ok"] for reply in run.replies] == [
        {},
        {"allowed": ["x", None, "nobody"]},
        {"token": {"secret": "s", "issued_to": "a", "grants": [], "exp": None}},
    ]


def test_last_page_has_no_cursor():
    source = """
    class Adapter(Store):
        def list_page(self, cursor): return {"e"}, "" if cursor is None else None
    """
    page = {"op": "listPage", "tenant": "t", "limit": 1}
    assert [reply["ok"] for reply in serve(source, page, {**page, "cursor": ""}).replies] == [
        {"executions": ["e"], "nextCursor": ""},
        {"executions": ["e"]},
    ]


@pytest.mark.parametrize("define", ["def", "async def"])
def test_exceptions_become_error_kinds(define):
    source = f"""
    class Adapter(Store):
        {define} read(self, tenant): raise getattr(tenter, tenant, KeyError)("why")
    """
    names = ["Conflict", "Denied", "Refused", "Unavailable", "other"]
    run = serve(source, *({**READ, "tenant": name} for name in names))
    kinds = [reply["error"]["kind"] for reply in run.replies]
    assert kinds == ["conflict", "denied", "refused", "unavailable", "internal"]
    assert run.replies[0]["error"]["message"] == "why"
    assert run.stderr.count("Traceback") == 1


def test_result_that_is_not_json_is_internal():
    run = serve("class Adapter(Store):\n    def read(self): return [b'']", READ, hello())
    assert run.replies[0]["error"]["kind"] == "internal"
    assert "ok" in run.replies[1]


@pytest.mark.parametrize("define", ["def", "async def"])
def test_any_name_survives_the_framing(define):
    name = "\0\r\n\u2028\x85" + "\U0001f600" * 50_000
    source = f"class Adapter(Store):\n    {define} read(self, tenant): return [tenant]"
    run = serve(source, *[{**READ, "tenant": name}] * 3)
    assert run.replies == [{"ok": {"events": [name]}}] * 3


def test_stray_output_and_input_stay_out_of_the_protocol():
    source = """
    class Adapter(Store):
        def __init__(self): print("constructor", flush=True)
        def open(self):
            print("print")
            os.write(1, b"descriptor ")
            subprocess.run("echo child; cat", shell=True)
        def close(self): print("close")
    """
    # More than one read takes, so that there is input left for `cat` to steal.
    run = serve(source, {"op": "open"}, *[READ] * 5000)
    assert len(run.replies) == 5001
    assert run.stderr.split() == ["constructor", "print", "descriptor", "child", "close"]


def test_replies_before_a_crash_are_delivered():
    run = serve("class Adapter(Store):\n    def open(self): os._exit(9)", READ, {"op": "open"})
    assert (run.returncode, run.replies) == (9, [{"ok": {"events": []}}])


@pytest.mark.parametrize(
    "source",
    [
        """
        class Adapter(Store):
            capabilities = ["concurrent"]
            both = threading.Barrier(2)
            def read(self, tenant):
                self.both.wait(60)
                if tenant == "b": raise tenter.Refused
                return [tenant]
        """,
        """
        class Adapter(Store):
            both = asyncio.Barrier(2)
            async def read(self, tenant):
                await asyncio.wait_for(self.both.wait(), 60)
                if tenant == "b": raise tenter.Refused
                return [tenant]
        """,
    ],
    ids=["threads", "tasks"],
)
def test_concurrent_requests_overlap(source):
    requests = [{**READ, "tenant": tenant} for tenant in "ab"]
    greeting, reply = serve(source, hello(), {"op": "concurrent", "requests": requests}).replies
    assert greeting["ok"]["capabilities"] == ["concurrent"]
    assert reply["ok"]["replies"] == [
        {"ok": {"events": ["a"]}},
        {"error": {"kind": "refused", "message": "Refused"}},
    ]


def test_runtime_exceptions_are_outcomes_that_keep_what_was_seen():
    source = """
    class Adapter(Runtime):
        def start(self, execution):
            self.seen.append(execution)
            if execution != "fine": raise getattr(tenter, execution)
    """
    outcomes = {
        "fine": "done",
        "Denied": "denied",
        "NotFound": "notFound",
        "Refused": "refused",
        "Conflict": "refused",
        "Interrupted": "interrupted",
    }
    starts = [{"op": "start", "execution": name} for name in [*outcomes, "Unavailable"]]
    greeting, *replies, last = serve(source, hello("runtime"), *starts, suite="runtime").replies
    assert greeting["ok"]["runtimeProtocol"] == 1
    assert replies == [{"ok": {"outcome": to, "seen": [name]}} for name, to in outcomes.items()]
    assert last["error"]["kind"] == "unavailable"


def test_certify_returns_the_report(tmp_path):
    report = tenter.certify(
        "store", TEMPLATES / "store.py", cases=50, seed=7, generated_only=True, out=tmp_path
    )
    assert (report["verdict"], report["seed"]) == ("pass", 7)


def test_certify_and_replay_fail_with_tenters_output(tmp_path):
    leaky = tmp_path / "leaky.py"
    leaky.write_text((TEMPLATES / "store.py").read_text().replace("(tenant, {})", "('', {})"))
    with pytest.raises(AssertionError, match=r"store\.read-isolated"):
        tenter.certify("store", [sys.executable, leaky], cases=20, out=tmp_path)
    with pytest.raises(AssertionError, match="exited with 1"):
        tenter.replay(tmp_path / "failures", leaky, out=tmp_path / "again")
    tenter.replay(tmp_path / "failures", TEMPLATES / "store.py", out=tmp_path / "again")


@pytest.mark.parametrize("folder", ["on-path", "beside-python"])
def test_binary_is_found_without_the_variable(tmp_path, monkeypatch, folder):
    binary, adapter = os.environ["TENTER_BIN"], [sys.executable, TEMPLATES / "store.py"]
    monkeypatch.delenv("TENTER_BIN")
    monkeypatch.setenv("PATH", str(tmp_path / "on-path"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "beside-python" / "python"))
    with pytest.raises(FileNotFoundError, match="TENTER_BIN"):
        tenter.certify("store", adapter, out=tmp_path)

    (tmp_path / folder).mkdir()
    (tmp_path / folder / "tenter").symlink_to(binary)
    assert tenter.certify("store", adapter, cases=20, out=tmp_path)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("member", "right"),
    [
        ("def list(self): pass", "list_executions"),
        ("def listExecutions(self): pass", "list_executions"),
        ("def appendBatch(self): pass", "append_batch"),
        ("def delete_execution(self): pass", "delete"),
        ("def trunacte(self): pass", "truncate"),
        ("capabilites = ['durable']", "capabilities"),
        ("capabilities = (); capabilites = ['durable']", "capabilities"),
        ("tenantFormat = 'uuid'", "tenant_format"),
    ],
)
def test_near_miss_is_refused_with_the_right_name(member, right):
    run = serve(f"class Adapter(Store):\n    {member}", hello())
    assert (run.returncode, run.replies) == (1, [])
    assert f"name it {right}" in run.stderr


def test_own_members_and_declined_capabilities_are_left_alone():
    source = """
    class Adapter(Store):
        without = ["concurrent", "list", "delete"]
        subscriptions = subscribers = {}
        async def read(self): pass
        def list(self): pass
        def delete(self): pass
        def _truncate(self): pass
        def settle(self, invoice): pass
        @property
        def snapshots(self): raise KeyError
    """
    assert serve(source, hello()).replies[0]["ok"]["capabilities"] == []


@pytest.mark.parametrize("other", ["def", "async def"])
def test_decorated_coroutines_and_async_generators_are_awaited(other):
    source = f"""
    def logged(method): return lambda self, tenant: method(self, tenant)
    class Adapter(Store):
        capabilities = ["concurrent"]
        loops = set()
        {other} close(self): print(len(self.loops), "loop")
        @logged
        async def append(self, tenant):
            self.loops.add(asyncio.get_running_loop())
            raise tenter.Conflict
        async def read(self, tenant):
            self.loops.add(asyncio.get_running_loop())
            yield tenant
    """
    both = [{"op": "append", "tenant": "t"}, READ]
    run = serve(source, *both, {"op": "concurrent", "requests": both})
    replies = [{"error": {"kind": "conflict", "message": "Conflict"}}, {"ok": {"events": ["t"]}}]
    assert run.replies == [*replies, {"ok": {"replies": replies}}]
    assert run.stderr == "1 loop\n"
