"""Strategies for related names, from `relations.json`. `src/machine/names.rs` draws the same."""

import json
import string
from pathlib import Path

from hypothesis import assume
from hypothesis import strategies as st

# A tenant and an execution.
Stream = tuple[str, str]

_RELATIONS = json.loads(Path(__file__).parent.with_name("relations.json").read_bytes())
_PAIRS = st.one_of([st.sampled_from(pairs) for pairs in _RELATIONS["classes"].values()])
_IN_TENANTS = _PAIRS.map(lambda pair: [(name, "run") for name in pair])
_IN_EXECUTIONS = _PAIRS.map(lambda pair: [("org", name) for name in pair])
_ACROSS = st.just([("{a}{sep}{b}", "run"), ("{a}", "{b}{sep}run")])
# `one_of` has no weights, and drops a branch that is repeated.
_PLACEMENTS = st.sampled_from([_IN_TENANTS] * 4 + [_IN_EXECUTIONS, _ACROSS])
_ENDINGS = st.text(string.ascii_lowercase, max_size=3)
_SEPARATORS = st.sampled_from(_RELATIONS["separators"])
_WIDTHS = st.sampled_from(_RELATIONS["widths"])


@st.composite
def streams(draw: st.DrawFn) -> list[Stream]:
    """Two streams that a faulty store may confuse, and a bystander in the tenant of the first."""
    templates = draw(draw(_PLACEMENTS))
    # The first letters differ, so the words are never equal.
    a, b = "a" + draw(_ENDINGS), "b" + draw(_ENDINGS)
    parts = {"a": a, "b": b, "upper": a.upper()}
    parts |= {"sep": draw(_SEPARATORS), "wide": "w" * draw(_WIDTHS)}
    rivals = [(tenant.format_map(parts), run.format_map(parts)) for tenant, run in templates]
    assume(rivals[0] != rivals[1])
    if draw(st.booleans()):
        rivals.reverse()
    return [*rivals, (rivals[0][0], "other")]
