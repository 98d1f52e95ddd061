"""A session's spans, named as OpenTelemetry's GenAI conventions ask, and its log lines.

A killed worker never exports its open spans, which would orphan their children. So the ids of a
turn's and a cell's spans follow from the journal, and the next worker exports those in its place.
"""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.trace import Link, Span, SpanContext, SpanKind, Tracer
from opentelemetry.util.types import AttributeValue

from wakeful.journal.events import FAILED, describe, is_settled
from wakeful.telemetry import INPUT_ID, SESSION, continuing, mark_failed, span_id, within
from wakeful_protos.journal.v1.event_pb2 import PHASE_CELL, Event, InputAdmitted, StateChange, Turn
from wakeful_turns.loop.cells import TOOL, cell_key
from wakeful_turns.loop.state import State
from wakeful_turns.metrics import Labels, TurnMetrics

log = logging.getLogger("wakeful.turns")

OPERATION = "gen_ai.operation.name"
_WHY_LINKED = "wakeful.link"


class TurnSpans:
    """A turn's spans go in its first input's trace. Each other input's trace links to them."""

    def __init__(self, tracer: Tracer, metrics: TurnMetrics, session: str, provider: str) -> None:
        self._tracer = tracer
        self._metrics = metrics
        self._provider = provider
        self._session = session
        self._turn: Span = trace.INVALID_SPAN
        self._by_input: dict[str, Span] = {}
        self._cell_id = 0
        self._request: Labels = {}

    @contextmanager
    def child(
        self,
        name: str,
        attributes: dict[str, AttributeValue],
        *,
        kind: SpanKind = SpanKind.INTERNAL,
        parent: Span | None = None,
    ) -> Iterator[Span]:
        if attributes.get(OPERATION) == "chat":
            self._request = attributes
        named = {**self._about(next(iter(self._by_input), "")), **attributes}
        with span_id(0 if parent else self._cell_id):
            span = self._tracer.start_span(name, within(parent or self._turn), kind, named)
        try:
            yield span
        except BaseException as error:
            # Only the type, as the message may quote the conversation.
            mark_failed(span, type(error).__name__)
            raise
        finally:
            span.end()

    def follow(self, events: Sequence[Event], before: State, after: State) -> None:
        """Open and close spans to match a commit."""
        self._metrics.follow(events, before, self._request)
        resumed = before.turn if events[-1].HasField("recovered") else None
        if resumed is not None and not before.standing.handed_over:
            self._export_lost(before, resumed)
        for event in events:
            for change in event.changes:
                if is_settled(change.state) and (item := before.find(change.input_id)):
                    self._settle(item.admitted, change)
            if event.HasField("turn_ended") or before.turn is None:
                self.close()
        for input_id, item in after.running.items():
            if input_id not in self._by_input:
                links = list(self._links(item.admitted, resumed))
                self._open(item.admitted, after.running_turn(), links)
        self._cell_id = _cell_id(after)

    def close(self, end_time: int | None = None) -> None:
        for span in self._by_input.values():
            span.end(end_time)
        self._by_input.clear()
        self._turn = trace.INVALID_SPAN

    def _about(self, input_id: str) -> dict[str, AttributeValue]:
        return {SESSION: self._session, INPUT_ID: input_id}

    def _links(self, admitted: InputAdmitted, resumed: Turn | None) -> Iterator[Link]:
        if self._by_input:
            yield Link(self._turn.get_span_context(), {_WHY_LINKED: "joins"})
        if admitted.attempt == 1 and resumed is None:
            return
        first = trace.get_current_span(continuing(admitted.traceparent)).get_span_context()
        if admitted.attempt > 1:
            yield Link(first, {_WHY_LINKED: "retries"})
        if resumed is not None:
            earlier = _turn_id(admitted, resumed)
            context = SpanContext(first.trace_id, earlier, True, first.trace_flags)
            yield Link(context, {_WHY_LINKED: "resumes"})

    def _open(
        self, admitted: InputAdmitted, turn: Turn, links: list[Link], start: int | None = None
    ) -> Span:
        attributes: dict[str, AttributeValue] = {
            **self._about(admitted.input_id),
            OPERATION: "invoke_agent",
            "gen_ai.provider.name": self._provider,
            "gen_ai.agent.name": "wakeful",
            "wakeful.input.attempt": admitted.attempt,
        }
        with span_id(_turn_id(admitted, turn)):
            span = self._tracer.start_span(
                "invoke_agent wakeful",
                continuing(admitted.traceparent),
                attributes=attributes,
                links=links,
                start_time=start,
            )
        if not self._by_input:
            self._turn = span
        self._by_input[admitted.input_id] = span
        return span

    def _export_lost(self, state: State, turn: Turn) -> None:
        """They end at the lost worker's last commit."""
        start, end = turn.start_micros * 1000, turn.active_micros * 1000
        for item in state.running.values():
            mark_failed(self._open(item.admitted, turn, [], start), "worker_lost")
        if cell_id := _cell_id(state):
            attributes = {**self._about(next(iter(state.running))), OPERATION: "execute_tool"}
            with span_id(cell_id):
                cell = self._tracer.start_span(
                    f"execute_tool {TOOL}",
                    within(self._turn),
                    attributes=attributes,
                    start_time=end,
                )
            mark_failed(cell, "worker_lost")
            cell.end(end)
        self.close(end)

    def _settle(self, admitted: InputAdmitted, change: StateChange) -> None:
        # An input that was held in the queue has had no span yet.
        span = self._by_input.get(admitted.input_id) or self._tracer.start_span(
            "hold", continuing(admitted.traceparent), attributes=self._about(admitted.input_id)
        )
        outcome = describe(change.state, change.reason)
        span.set_attribute("wakeful.input.outcome", outcome)
        if change.state == FAILED:
            mark_failed(span, change.reason)
        with trace.use_span(span, end_on_exit=admitted.input_id not in self._by_input):
            log.info("Input %s in %s: %s", admitted.input_id, self._session, outcome)


def _turn_id(admitted: InputAdmitted, turn: Turn) -> int:
    """A turn's start moves on with each recovery, so each worker's part has an id of its own."""
    return _hashed(f"{admitted.input_id} {turn.start_micros}")


def _cell_id(state: State) -> int:
    """Zero unless a cell is running."""
    if state.turn is None or state.turn.phase != PHASE_CELL or not state.running:
        return 0
    return _hashed(f"{next(iter(state.running))} cell {cell_key(state.turn)}")


def _hashed(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
