"""The command that starts one of the subjects in this folder."""

import sys
from pathlib import Path


def adapter(line: str) -> list[str]:
    """For a script and its arguments, such as `free_store.py --seed 1`."""
    script, *arguments = line.split()
    interpreter = sys.executable if script.endswith(".py") else "node"
    return [interpreter, str(Path(__file__).resolve().parent / script), *arguments]
