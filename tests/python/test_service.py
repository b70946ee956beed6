"""The `service` suite on real libraries, on blind faults, and on correct subjects."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import tenter
from free_service import VARIANTS
from launch import adapter as subject
from servers import ENVIRONMENTS

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
BLIND = [sys.executable, ROOT / "tests" / "blind" / "services" / "serve.py"]
FAULTS = json.loads(subprocess.run([*BLIND, "--list"], capture_output=True, check=True).stdout)
TABLES = {
    "typeorm": ["node", EXAMPLES / "typeorm" / "adapter.mjs"],
    "sqlalchemy": [sys.executable, EXAMPLES / "sqlalchemy" / "adapter.py"],
}
CHROMA = [ENVIRONMENTS / "chroma" / "bin" / "python", EXAMPLES / "chroma" / "adapter.py"]

pytestmark = pytest.mark.usefixtures("importable_helper")


@pytest.fixture
def notes(tmp_path):
    """The command for the Python template, with edits and with more source before `serve`."""

    def write(edits=None, more=""):
        text = (ROOT / "adapters" / "templates" / "python" / "service.py").read_text()
        for old, new in (edits or {}).items():
            assert text.count(old) == 1
            text = text.replace(old, new)
        script = tmp_path / f"adapter{len(list(tmp_path.iterdir()))}.py"
        script.write_text(text.replace("if __name__", textwrap.dedent(more) + "\nif __name__"))
        return [sys.executable, script]

    return write


BY_ID = {"* from notes where id = ? and tenant = ?": "* from notes where id = ? and ? is not null"}
DELETE = {
    "delete from notes where id = ? and tenant = ?": "delete from notes where id = ? and ? != ''"
}


@pytest.mark.parametrize("example", TABLES)
@pytest.mark.sampled
def test_a_table_passes_and_its_leaky_twin_fails(run_tenter, example):
    options = ["certify", "service", "--seed=1", "--cases=200"]
    sound = run_tenter(*options, adapter=TABLES[example])
    assert sound.code == 0, sound.output
    leaky = run_tenter(*options, "--fail-fast", adapter=[*TABLES[example], "--leaky"])
    assert leaky.code == 1, leaky.output
    assert run_tenter("replay", leaky.out / "failures", adapter=TABLES[example]).code == 0


@pytest.mark.slow
def test_chroma_shows_its_public_leak(run_tenter):
    flags = ["--seed=1", "--disposable", "--fail-fast", "--jobs=1"]
    run = run_tenter("certify", "service", *flags, adapter=CHROMA)
    leak = next(f for f in run.report["failures"] if f["requirement"] == "service.no-foreign-data")
    assert leak["steps"] <= 3, run.output
    replay = ["replay", "--disposable", run.out / leak["file"]]
    assert run_tenter(*replay, adapter=[*CHROMA, "--checked"]).code == 0


@pytest.mark.slow
def test_chroma_passes_behind_a_check(run_tenter):
    run = run_tenter(
        "certify",
        "service",
        "--seed=1",
        "--disposable",
        "--cases=100",
        adapter=[*CHROMA, "--checked"],
    )
    assert run.code == 0, run.output


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault["name"])
def test_a_blind_fault_is_found_and_shrunk(run_tenter, fault):
    certify = ["certify", "service", "--seed=1", f"--only={','.join(fault['requirements'])}"]
    run = run_tenter(*certify, "--fail-fast", adapter=[*BLIND, fault["name"]])
    assert run.code == 1, run.output
    # A first find may need what earlier cases left behind. A whole run has more to choose from.
    if all("before" in one["case"] or not one["reproduced"] for one in run.report["failures"]):
        run = run_tenter(*certify, "--cases=200", adapter=[*BLIND, fault["name"]])
    assert min(one["steps"] for one in run.report["failures"]) <= fault["steps"] + 2


@pytest.mark.parametrize("base", sorted({fault["base"] for fault in FAULTS}))
@pytest.mark.sampled
def test_a_blind_base_passes(run_tenter, base):
    run = run_tenter("certify", "service", "--seed=1", "--cases=500", adapter=[*BLIND, base])
    assert run.code == 0, run.output


@pytest.mark.parametrize("flags", VARIANTS, ids=" ".join)
@pytest.mark.sampled
def test_a_subject_that_takes_every_liberty_passes(run_tenter, flags):
    adapter = subject(" ".join(["free_service.py", *flags]))
    run = run_tenter("certify", "service", "--seed=1", "--cases=400", adapter=adapter)
    assert run.code == 0, run.output


def test_a_saved_case_replays_when_the_ids_differ(run_tenter, notes):
    run = run_tenter("certify", "service", "--seed=1", "--cases=100", adapter=notes(BY_ID))
    assert run.report["failures"][0]["steps"] == 2, run.output
    shifted = {'"delete from notes")': '"replace into notes values (99, 0, 0)")'}
    saved = run.out / "failures" / "service.no-foreign-data.json"
    assert run_tenter("replay", saved, adapter=notes(BY_ID | shifted)).code == 1
    assert run_tenter("replay", saved, adapter=notes(shifted)).code == 0


@pytest.mark.slow
def test_a_known_failure_does_not_mask_one_in_another_operation(run_tenter, notes, tmp_path):
    options = ["certify", "service", "--seed=1", "--cases=200"]
    first = run_tenter(*options, adapter=notes(DELETE))
    entries = [
        f'[[failure]]\ncase = "{case}"\nreason = "known"' for case in first.out.glob("failures/*")
    ]
    (tmp_path / "known.toml").write_text("\n".join(entries))
    options.append(f"--known-failures={tmp_path / 'known.toml'}")
    assert (first.code, run_tenter(*options, adapter=notes(DELETE)).code) == (1, 0)
    update = {"text = ? where id = ? and tenant = ?": "text = length(?) where id = ? and ? != ''"}
    assert run_tenter(*options, adapter=notes(DELETE | update)).code == 1


def test_a_sound_write_beside_the_faulty_one_is_not_blamed(run_tenter, notes):
    run = run_tenter("certify", "service", "--seed=1", "--budget=quick", adapter=notes(DELETE))
    operations = run.report["suites"][0]["coverage"]["operations"]
    assert [row["name"] for row in operations if row.get("violates")] == ["delete"], run.output


def test_shards_merge_their_matrices(run_tenter, notes):
    adapter, options = notes(), ["certify", "service", "--seed=1", "--cases=200"]
    shards = [run_tenter(*options, f"--shard={index}/2", adapter=adapter) for index in (1, 2)]
    merged = run_tenter("merge", *[shard.out for shard in shards], adapter=None)
    assert merged.code == 0, merged.output

    def matrix(run):
        return [row["witnesses"] for row in run.report["suites"][0]["coverage"]["operations"]]

    assert matrix(merged) == matrix(run_tenter(*options, adapter=adapter))
    for name in ["report.md", "report.html"]:
        assert "foreign id" in (merged.out / name).read_text().lower()


def test_an_operation_that_never_works_is_no_pass(run_tenter, notes):
    broken = """
        @service.read
        def export(tenant: str, id: int):
            raise ValueError("no such format")
        """
    run = run_tenter("certify", "service", "--cases=200", adapter=notes(more=broken))
    assert run.code == 3
    assert "never succeeded for an owner (export)" in run.output
    assert "no such format" in run.output


def test_a_schema_that_nothing_fits_names_the_operation_and_the_place(run_tenter, notes):
    impossible = """
        from typing import Annotated
        @service.write
        def rate(tenant: str, stars: Annotated[int, {"minimum": 5, "maximum": 1}]): ...
        """
    run = run_tenter("certify", "service", adapter=notes(more=impossible))
    assert run.code == 4
    assert 'the operation "rate": at args.stars: no number is within its bounds' in run.output


def test_the_entry_point_for_pytest(notes, tmp_path):
    assert (
        tenter.certify("service", notes(), cases=200, seed=1, out=tmp_path / "out")["verdict"]
        == "pass"
    )
    with pytest.raises(AssertionError, match=r"service\.no-foreign-data"):
        tenter.certify("service", notes(BY_ID), cases=200, fail_fast=True, out=tmp_path / "out")
