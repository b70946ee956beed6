"""Finds the member that an adapter's author misspelt, which would turn a check off."""

import difflib
import re
from collections.abc import Iterable

# What people add to an operation's name, as in `listExecutions` and `delete_execution`.
_NOUNS = re.compile("(execution|event)s?$")
# Two names this alike differ by one slip in seven letters, or fewer.
_ALIKE = 0.85
# Among shorter names, one letter makes another word.
_SHORTEST_WITH_A_SLIP = 7


def near_miss(spellings: Iterable[str], members: Iterable[str]) -> str | None:
    """The public member that was probably meant as one of `spellings`."""
    wanted = [_stem(spelling) for spelling in spellings]
    long = [stem for stem in wanted if len(stem) >= _SHORTEST_WITH_A_SLIP]
    for member in members:
        stem = _stem(member)
        alike = stem in wanted or difflib.get_close_matches(stem, long, cutoff=_ALIKE)
        if alike and not member.startswith("_"):
            return member
    return None


def _stem(name: str) -> str:
    return _NOUNS.sub("", name.replace("_", "").lower())
