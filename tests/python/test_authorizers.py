"""Certifies the authorizer templates and examples for JWTs, tenant policies and offline tokens."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENTS = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "adapters"
CERTIFY = ("certify", "authorizer", "--seed=1", "--cases=200")

POLICY = {"authorizer.tenant-bound"}
JWT = {"jwt.algorithm", "jwt.key", "jwt.issuer", "jwt.audience", "delegation.tenant-bound"}
OFFLINE = {"delegation.holder-bound", "delegation.only-narrows", "delegation.expires"}

pytestmark = pytest.mark.usefixtures("importable_helper")


def command(script):
    return ["node" if script.suffix == ".mjs" else sys.executable, script]


def example(path):
    return command(ROOT / "examples" / path)


@pytest.mark.parametrize(("language", "extension"), [("python", "py"), ("node", "mjs")])
@pytest.mark.parametrize(
    ("kind", "exercised"), [("jwt", JWT), ("policy", POLICY)], ids=["jwt", "policy"]
)
@pytest.mark.sampled
def test_template_passes(run_tenter, tmp_path, language, extension, kind, exercised):
    script = tmp_path / f"adapter.{extension}"
    shutil.copy(ROOT / "adapters/templates" / language / f"authorizer-{kind}.{extension}", script)
    if language == "node":
        shutil.copytree(ROOT / "adapters/node/src", tmp_path / "tenter")
        (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    run = run_tenter(*CERTIFY, adapter=command(script))
    assert run.code == 0, run.output
    assert exercised <= run.held


SOUND = {
    "pyjwt/adapter.py": JWT | {"delegation.revoked"},
    "casbin/domains.py": POLICY,
    "cedar/tenants.py": POLICY,
    "jose/adapter.mjs": JWT | {"delegation.revoked"},
    "macaroons/adapter.py": OFFLINE,
    "biscuit/adapter.py": OFFLINE,
}


@pytest.mark.parametrize("path", SOUND)
@pytest.mark.sampled
def test_sound_example_passes(run_tenter, path):
    run = run_tenter(*CERTIFY, adapter=example(path))
    assert run.code == 0, run.output
    assert SOUND[path] <= run.held


CARELESS = {"jwt.audience", "jwt.key", "delegation.forged-denied", "delegation.revoked"}
BROKEN = {
    "casbin/domains.py": ("--no-domain", POLICY),
    "cedar/tenants.py": ("--no-tenant", POLICY),
    "pyjwt/adapter.py": ("--careless", CARELESS | JWT),
    "jose/adapter.mjs": ("--careless", CARELESS | {"delegation.intersection"}),
    "macaroons/adapter.py": ("--last-holder-wins", {"delegation.holder-bound"}),
}


@pytest.mark.parametrize("path", BROKEN)
@pytest.mark.sampled
def test_broken_example_fails_as_its_readme_says(run_tenter, path):
    flag, reasons = BROKEN[path]
    run = run_tenter(*CERTIFY, adapter=[*example(path), flag])
    assert run.code == 1, run.output
    assert reasons <= run.violated, run.output
    readme = (ROOT / "examples" / path).with_name("README.md").read_text()
    assert all(f"`{name}`" in readme for name in [flag, *reasons])


def test_pyjwt_issuer_flaw_is_found_in_2_10_0_and_gone_in_2_10_1(run_tenter, monkeypatch):
    def run_on(release, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("PYTHONPATH", str(ENVIRONMENTS / f"pyjwt-{release}"), prepend=os.pathsep)
            return run_tenter(*arguments, adapter=example("pyjwt/adapter.py"))

    run = run_on("2.10.0", *CERTIFY)
    assert "PyJWT 2.10.0" in run.output
    assert run.code == 1, run.output
    flaw = next(f for f in run.report["failures"] if f["requirement"] == "jwt.issuer")

    before = run_on("2.10.0", "replay", run.out / flaw["file"])
    assert before.code == 1, before.output
    after = run_on("2.10.1", "replay", run.out / flaw["file"])
    assert "PyJWT 2.10.1" in after.output
    assert after.code == 0, after.output
