"""The store's test as a Hypothesis state machine."""

from dataclasses import dataclass, field

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from names import Stream, streams
from store import Record, SequenceTaken, Store

# The bystander gets a fifth of the steps.
SHARES = (0, 1, 0, 1, 2)
PICKS = st.sampled_from(range(len(SHARES)))
# Sequences are counted back from the end of the log, so that they survive shrinking.
BACK = st.integers(0, 3)
COUNTS = st.integers(1, 4) | st.integers(1, 300)
# The protocol's largest integer.
MAX_INTEGER = 2**53 - 1
LEAVES = st.none() | st.booleans() | st.integers(-MAX_INTEGER, MAX_INTEGER) | st.text(max_size=8)
JSON = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=8), inner, max_size=2)
    ),
    max_leaves=8,
)
MARKS = st.integers(0, 65535).map("m{}".format)


@st.composite
def payloads(draw: st.DrawFn) -> object:
    """Mostly cheap, as Tenter's are, and now and then any JSON."""
    return draw(JSON if draw(st.integers(0, 9)) == 9 else MARKS)


@dataclass
class Expected:
    """What one stream should hold."""

    stream: Stream
    events: list[Record] = field(default_factory=list)
    snapshots: dict[int, Record] = field(default_factory=dict)

    def sequence(self, back: int) -> int:
        """A sequence that the log has, or 0 if it is empty."""
        return int(self.events[-1 - back]["sequence"]) if back < len(self.events) else 0


class StoreMachine(RuleBasedStateMachine):
    def __init__(self, store: Store) -> None:
        super().__init__()
        store.open()
        self.store = store
        self.model: list[Expected] = []
        # Also stamps each write, so that equal payloads of two streams can be told apart.
        self.steps = 0
        self.is_looking = False

    @initialize(names=streams())
    def name_streams(self, names: list[Stream]) -> None:
        self.model = [Expected(stream) for stream in names]

    @rule(pick=PICKS, payload=payloads())
    def append(self, pick: int, payload: object) -> None:
        log = self.begin(pick)
        event = self.event(log, log.sequence(0) + bool(log.events), payload)
        self.store.append(*log.stream, event)
        log.events.append(event)

    @rule(pick=PICKS, payload=payloads(), count=COUNTS)
    def append_batch(self, pick: int, payload: object, count: int) -> None:
        log = self.begin(pick)
        first = log.sequence(0) + bool(log.events)
        events = [self.event(log, first + offset, payload) for offset in range(count)]
        self.store.append_batch(*log.stream, events)
        log.events += events

    @precondition(lambda self: self.holding(1))
    @rule(pick=PICKS, back=BACK)
    def append_taken(self, pick: int, back: int) -> None:
        log = self.begin(pick, at_least=1)
        try:
            self.store.append(*log.stream, self.event(log, log.sequence(back), "late"))
        except SequenceTaken:
            return
        raise AssertionError("a taken sequence was accepted")

    @precondition(lambda self: self.holding(1))
    @rule(pick=PICKS, back=BACK)
    def save_snapshot(self, pick: int, back: int) -> None:
        log = self.begin(pick, at_least=1)
        sequence = log.sequence(back)
        # The protocol forbids a second one here, and `assume` would throw the whole case away.
        if sequence in log.snapshots:
            return
        log.snapshots[sequence] = {"sequence": sequence, "state": self.steps}
        self.store.save_snapshot(*log.stream, log.snapshots[sequence])

    @precondition(lambda self: self.holding(3))
    @rule(pick=PICKS, back=BACK)
    def truncate(self, pick: int, back: int) -> None:
        log = self.begin(pick, at_least=3)
        through = max(log.sequence(back + 1), log.events[1]["sequence"])
        self.store.truncate(*log.stream, through)
        log.events = [event for event in log.events if not 1 <= event["sequence"] <= through]

    @rule(pick=PICKS)
    def delete(self, pick: int) -> None:
        log = self.begin(pick)
        self.store.delete(*log.stream)
        log.events, log.snapshots = [], {}

    @rule(pick=PICKS, back=BACK)
    def read_tail(self, pick: int, back: int) -> None:
        log = self.begin(pick)
        assert self.store.read(*log.stream, log.sequence(back)) == log.events[-1 - back :]

    @invariant()
    def store_agrees(self) -> None:
        self.is_looking = True
        for log in self.model:
            assert self.store.read(*log.stream, 0) == log.events
            latest = log.snapshots[max(log.snapshots)] if log.snapshots else None
            assert self.store.load_snapshot(*log.stream) == latest
        # The bystander has the tenant of the first.
        for tenant, _ in (log.stream for log in self.model[:2]):
            own = [log.stream[1] for log in self.model if log.events and log.stream[0] == tenant]
            assert sorted(self.store.list_executions(tenant)) == sorted(own)
        self.is_looking = False

    def holding(self, events: int) -> list[Expected]:
        logs = (self.model[index] for index in SHARES)
        return [log for log in logs if len(log.events) >= events]

    def begin(self, pick: int, at_least: int = 0) -> Expected:
        """Counts a step, and picks among the streams that are long enough for it."""
        self.steps += 1
        eligible = self.holding(at_least)
        return eligible[pick % len(eligible)]

    def event(self, log: Expected, sequence: int, payload: object) -> Record:
        execution = log.stream[1]
        return {
            "id": f"{execution}-{sequence}",
            "workflowId": "wf",
            "executionId": execution,
            "eventType": "STEP_COMPLETED",
            "sequence": sequence,
            "timestamp": self.steps,
            "payload": payload,
        }
