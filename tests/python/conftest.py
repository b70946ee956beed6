"""What the adapter tests share. `scripts/install-tools` installs all that they need."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

HELPER = Path(__file__).resolve().parents[2] / "adapters" / "python"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a `sampled` test, all but the first set of parameters are `slow`."""
    seen = set()
    for item in (item for item in items if item.get_closest_marker("sampled")):
        if item.function in seen:
            item.add_marker(pytest.mark.slow)
        seen.add(item.function)


@dataclass
class Finished:
    """A run of the binary."""

    code: int
    output: str
    out: Path

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_bytes())

    @property
    def violated(self):
        return {failure["requirement"] for failure in self.report["failures"]}

    @property
    def held(self):
        return {row["id"] for row in self.report["requirements"] if row["status"] == "held"}


@pytest.fixture
def importable_helper(monkeypatch):
    """Lets the adapters that a test starts `import tenter`."""
    monkeypatch.setenv("PYTHONPATH", str(HELPER))


@pytest.fixture
def run_tenter(tmp_path_factory):
    """Runs `tenter ARGUMENTS -- ADAPTER` with an output folder of its own."""

    def run(*arguments, adapter):
        out = tmp_path_factory.mktemp("out")
        subject = ["--", *adapter] if adapter else []
        command = [os.environ["TENTER_BIN"], *arguments, "--out", out, *subject]
        finished = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        return Finished(finished.returncode, finished.stdout + finished.stderr, out)

    return run


@pytest.fixture
def store(tmp_path_factory, importable_helper):
    """The command for `class Adapter`, whose source may extend the template's `Store`."""

    def write(source):
        script = tmp_path_factory.mktemp("adapter") / "adapter.py"
        template = (HELPER.parent / "templates" / "python" / "store.py").read_text()
        base = template.partition("if __name__")[0]
        imports = "import base64, hashlib, json, os, sys, time, uuid"
        serve = "tenter.serve('store', Adapter)"
        script.write_text("\n".join([base, imports, textwrap.dedent(source), serve]))
        return [sys.executable, script]

    return write
