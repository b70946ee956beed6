"""Runs the commands of the manual's first pages in order, from an empty folder."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("first-adapter.md", ["pass", "fail", "pass", "pass", "pass"]),
        ("service.md", ["pass", "fail"]),
    ],
)
@pytest.mark.slow
def test_the_page_works_as_written(tmp_path, page, expected):
    path = f"{Path(os.environ['TENTER_BIN']).parent}{os.pathsep}{os.environ['PATH']}"
    verdicts = []
    for block in re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        done = subprocess.run(
            ["bash", "-e", "-c", block],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, block + done.stdout + done.stderr
        verdicts.append(json.loads((tmp_path / "tenter-out/report.json").read_text())["verdict"])
    assert verdicts == expected
