"""Runs the commands of the first-adapter page in order, from an empty folder."""

import json
import os
import re
import subprocess
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "first-adapter.md"


def test_the_first_adapter_page_works_as_written(tmp_path):
    path = f"{Path(os.environ['TENTER_BIN']).parent}{os.pathsep}{os.environ['PATH']}"
    verdicts = []
    for block in re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL):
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
    assert verdicts == ["pass", "fail", "pass", "pass", "pass"]
