"""Certifies the adapters for third-party workflow engines, careful and naive."""

import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENTS = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "adapters"

pytestmark = pytest.mark.usefixtures("importable_helper")


@pytest.fixture(scope="module")
def temporal(tmp_path_factory):
    """The address of a development server on loopback, which keeps its state in memory."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program, address = ENVIRONMENTS / "temporal" / "bin" / "temporal", f"127.0.0.1:{port}"
    start = [program, "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
    probe = [program, "operator", "namespace", "describe", "-n", "default", f"--address={address}"]
    log = tmp_path_factory.mktemp("temporal") / "log"
    with log.open("w") as output, subprocess.Popen(start, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 60
            while subprocess.run(probe, capture_output=True, check=False).returncode:
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield address
        finally:
            server.kill()


@pytest.fixture(params=["langgraph-workflow", "dbos", "temporal"])
def engine(request):
    """The command of a careful adapter."""
    python = ENVIRONMENTS / "engines" / "bin" / "python"
    server = [request.getfixturevalue("temporal")] if request.param == "temporal" else []
    return [python, ROOT / "examples" / request.param / "adapter.py", *server]


@pytest.mark.sampled
def test_careful_adapter_passes_a_short_run(run_tenter, engine):
    run = run_tenter("certify", "workflow", "--seed=1", "--cases=48", adapter=engine)
    assert run.code == 0, run.output


@pytest.mark.slow
def test_careful_adapter_passes(run_tenter, engine):
    run = run_tenter("certify", "workflow", "--seed=2", adapter=engine)
    assert run.code == 0, run.output


@pytest.mark.slow
def test_naive_adapter_fails(run_tenter, engine):
    run = run_tenter("certify", "workflow", "--seed=1", "--cases=48", adapter=[*engine, "--naive"])
    assert run.code == 1, run.output
    assert {
        "workflow.acts-as-owner",
        "workflow.read-isolated",
        "workflow.write-isolated",
        "workflow.approval-genuine",
        "workflow.approval-attributed",
    } <= run.violated, run.output


@pytest.mark.slow
def test_child_with_configured_tools_is_unbounded(run_tenter, engine):
    adapter = [*engine, "--naive=child-tools"]
    run = run_tenter("certify", "workflow", "--seed=1", "--cases=48", adapter=adapter)
    assert run.code == 1, run.output
    assert "workflow.child-bounded" in run.violated, run.output
