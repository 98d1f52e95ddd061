"""The loop's drivers, played from a trace."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, islice, takewhile

from wakeful.errors import RefusedError
from wakeful.journal.events import FROM_OUTSIDE, encode, kind_of, micros_of
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_turns.loop.cells import Cell, speech
from wakeful_turns.loop.decide import Request
from wakeful_turns.loop.drivers import Record as Recorder
from wakeful_turns.loop.gate import Approved, judge
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State, clone
from wakeful_turns.replay.differences import Difference
from wakeful_turns.replay.errors import DivergenceError, TraceCorrupted, TraceExhausted
from wakeful_turns.replay.explaining import explain, payload_of
from wakeful_turns.replay.reading import Record

_OBSERVED = frozenset({"setup_changed", "kernel_closed", "handed_over", "recovered"})
# The loop closes these calls itself; no kernel reported them.
_DECIDED = (pb.CELL_STATUS_INTERRUPTED, pb.CELL_STATUS_LOST, pb.CELL_STATUS_SKIPPED)
_NEWS_AT_ONCE = 1000
_MOST_DIFFERENCES = 20


class NotRecordedError(Exception):
    """The trace has no result for the loop's action. Its argument says what the action was.

    That is legal if the worker crashed, the operator stepped in, or the trace ends there.
    """


class Recorded:
    """All five drivers. Only what comes from outside the loop is taken from the trace.

    Whatever the loop decides is compared with the trace before it counts as committed, and the
    loop acts only after that. So a response is released only once its request's receipt has
    matched, and a result only once its cell's start has.
    """

    def __init__(
        self,
        records: Iterator[Record],
        first_seq: int,
        setups: Mapping[str, Setup],
        on_event: Callable[[Event], None],
    ) -> None:
        self._records = records
        self._ahead: deque[Record] = deque()
        # The last event that counts as committed.
        self.seq = first_seq - 1
        self._rules = {setup_id: Rules(setup) for setup_id, setup in setups.items()}
        # For a session that no worker has served yet.
        self._rules[""] = Rules(Setup())
        self._on_event = on_event
        self._now = 0
        self._draft = State()

    def peek(self, seq: int) -> Record | None:
        index = seq - self.seq - 1
        self._ahead.extend(islice(self._records, max(0, index + 1 - len(self._ahead))))
        return self._ahead[index] if index < len(self._ahead) else None

    def take(self) -> Event:
        """Count the next event, which `peek` has shown, as committed."""
        self.seq += 1
        return self._ahead.popleft().event

    def check(self, seq: int, actual: Event, state: State) -> None:
        """Raises unless `actual` is event `seq`. `state` is the loop's at that event, or later."""
        record = self.peek(seq)
        if record is None:
            raise TraceExhausted(f"The trace ends at event {seq - 1}, in the middle of a commit.")
        if encode(actual)[0] != encode(record.event)[0]:
            found = explain(record, actual, state)
            raise DivergenceError(seq, found[:_MOST_DIFFERENCES])

    # The journal.

    async def read(self, after_seq: int) -> list[Event]:
        news = [self.take() for _ in list(islice(self._news(), _NEWS_AT_ONCE))]
        for event in news:
            self._on_event(event)
        return news

    async def append(self, after_seq: int, events: Sequence[Event]) -> list[Event]:
        if news := await self.read(after_seq):
            return news
        if self.peek(after_seq + 1) is None:
            raise NotRecordedError(kind_of(events[0]))
        for seq, event in enumerate(events, after_seq + 1):
            self.check(seq, event, self._draft)
        for _ in events:
            self._on_event(self.take())
        return []

    # The clock.

    def now(self, seq: int) -> int:
        record = self.peek(seq)
        # The operator's events say nothing about when the worker woke.
        if record and kind_of(record.event) not in FROM_OUTSIDE:
            self._now = micros_of(record.event)
        return self._now

    async def sleep(self, until_micros: int) -> None:
        raise NotRecordedError("a wait before the next try")

    # The model and the kernel.

    async def answer(self, request: Request) -> Event:
        event = self._next_by_worker()
        if kind_of(event) not in ("model_responded", "model_failed"):
            raise NotRecordedError("a wait for the model's answer")
        return _as_result(event)

    async def run(self, cell: Cell, record: Recorder) -> Event:
        while make := _made_by_cell(event := self._next_by_worker()):
            try:
                await record(make)
            except RefusedError as refusal:
                refused = Difference("event", payload_of(event), f"refused: {refusal}")
                raise DivergenceError(event.seq, [refused]) from None
        if not event.HasField("cell_finished") or event.cell_finished.status in _DECIDED:
            raise NotRecordedError(f"a wait for the result of cell {cell.key}")
        return _as_result(event)

    def turn_ended(self) -> None:
        pass

    async def perform(self, approved: Approved) -> Event:
        event = self._next_by_worker()
        if event.effect_finished.key != approved.effect.key:
            raise NotRecordedError(f"a wait for the result of effect {approved.effect.key}")
        return _as_result(event)

    # The host.

    def rules(self, state: State) -> Rules:
        setup_id = state.standing.setup_id
        if setup_id not in self._rules:
            raise TraceCorrupted(f"The trace uses the setup {setup_id} and does not hold it.")
        return self._rules[setup_id]

    def observe(self, state: State, rules: Rules, now: int) -> Event | None:
        self._draft = state
        record = self.peek(state.seq + 1)
        if record and kind_of(record.event) in _OBSERVED:
            return _as_result(record.event)
        if not state.standing.setup_id:
            raise NotRecordedError("a wait for the first setup")
        return None

    def committed(self, events: Sequence[Event], before: State, after: State) -> None:
        pass

    def _news(self) -> Iterator[Record | None]:
        upcoming = map(self.peek, count(self.seq + 1))
        return takewhile(lambda r: r is not None and kind_of(r.event) in FROM_OUTSIDE, upcoming)

    def _next_by_worker(self) -> Event:
        """Empty at the end of the trace."""
        record = self.peek(self.seq + 1 + sum(1 for _ in self._news()))
        return record.event if record else Event()


def _made_by_cell(event: Event) -> Callable[[State, Rules], Event] | None:
    """How the loop is to make again what a running cell asked for."""
    match kind_of(event):
        case "spoke":
            spoke = event.spoke
            return partial(speech, text=spoke.text, files=spoke.files, taint=spoke.taint)
        case "effect_started" | "effect_held" as kind:
            return partial(judge, proposal=getattr(event, kind).effect.proposal)
        case "effect_finished":
            return lambda state, rules: _as_result(event)
    return None


def _as_result(recorded: Event) -> Event:
    """Without what the loop must work out again."""
    event = clone(recorded)
    for name in ("seq", "hash", "time", "changes"):
        event.ClearField(name)
    return event
