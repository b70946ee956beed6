"""Serve one fault or one correct base as an adapter."""

import argparse
import json
import sys

from blind_subjects.adapter import Adapter
from blind_subjects.catalogue import SUBJECTS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    name = parser.parse_args().name
    if name not in SUBJECTS:
        parser.error(f"no subject is called {name!r}")
    adapter = Adapter(name, SUBJECTS[name])
    for line in sys.stdin.buffer:
        print(json.dumps(adapter.reply(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
