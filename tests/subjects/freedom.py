"""Seeded choices among the behaviours that docs/protocol.md permits in every suite."""

import argparse
import hashlib
import json
import random
import re

from framing import Json, hello
from promises import depth

PLAIN_BYTES = 4096
PLAIN_DEPTH = 8


class Freedom:
    """The seed modulo 3 picks what may be refused: nothing, writes, or reads as well."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.refuses_writes = seed % 3 >= 1
        self.refuses_reads = seed % 3 == 2
        self.dice = random.Random(seed)

    def advance(self, request: Json) -> None:
        """Make the dice depend on the case so far and on nothing earlier, so that it replays."""
        if request["op"] == "open":
            self.dice.seed(self.seed)
        else:
            self.dice.seed(self.digest(self.dice.random(), {**request, "id": None}))

    def digest(self, *key: object) -> bytes:
        return hashlib.sha256(json.dumps([self.seed, *key], sort_keys=True).encode()).digest()

    def habit(self, *key: object) -> bool:
        """A coin that always falls the same way for the same key."""
        return self.digest(*key)[0] % 2 == 0

    def sometimes(self, probability: float = 0.5) -> bool:
        return self.dice.random() < probability

    def hello(self, request: Json, suite: str, capabilities: list[str]) -> Json:
        reply = hello(request, suite, f"free-{suite}", [*capabilities, "fromALaterVersion"])
        return self.dressed(reply)

    def dressed(self, reply: Json) -> Json:
        """The same reply with an unknown field, and with its keys in another order."""
        fields = [*reply.items(), ("note", "only a line feed ends a line: \u2028\u0085")]
        self.dice.shuffle(fields)
        return dict(fields)


def is_plain_name(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z][a-z0-9-]{0,31}", name)) and name not in {"default", "null"}


def is_plain_value(value: object) -> bool:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    has_nul = "\\u0000" in text.replace("\\\\", "")
    return len(text.encode()) < PLAIN_BYTES and depth(value) <= PLAIN_DEPTH and not has_nul


def argument_parser(description: str | None, known: list[str]) -> argparse.ArgumentParser:
    def capability_list(text: str) -> list[str]:
        names = text.split(",") if text else []
        if unknown := set(names) - set(known):
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(sorted(unknown))}")
        return names

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=0, help=Freedom.__doc__)
    parser.add_argument("--capabilities", type=capability_list, help=f"of {','.join(known)}")
    return parser
