"""A session's spans, named as OpenTelemetry's GenAI conventions ask, and its log lines.

A killed worker never exports its open spans, which would orphan their children. So the ids of a
turn's and a cell's spans follow from the journal, and the next worker exports those in its place.
"""

import hashlib
import logging
from collections.abc import Sequence

from opentelemetry.trace import SpanKind

from wakeful.journal.events import FAILED, describe, is_settled
from wakeful.telemetry import INPUT_ID, SESSION, Attributes, Link, Span, Tracer
from wakeful_protos.journal.v1.event_pb2 import PHASE_CELL, Event, InputAdmitted, StateChange, Turn
from wakeful_turns.loop.cells import TOOL, cell_key
from wakeful_turns.loop.state import State
from wakeful_turns.metrics import TurnMetrics

log = logging.getLogger("wakeful.turns")

OPERATION = "gen_ai.operation.name"
_WHY_LINKED = "wakeful.link"
_OUTCOME_LINE = "Input %s in %s: %s trace_id=%s"


class TurnSpans:
    """A turn's spans go in its first input's trace. Each other input's trace links to them."""

    def __init__(self, tracer: Tracer, metrics: TurnMetrics, session: str, provider: str) -> None:
        self._tracer = tracer
        self._metrics = metrics
        self._provider = provider
        self._session = session
        self._by_input: dict[str, Span] = {}
        self._request: Attributes = {}

    def child(
        self,
        name: str,
        attributes: Attributes,
        kind: SpanKind = SpanKind.INTERNAL,
        span_id: str = "",
    ) -> Span:
        """Of the turn's span."""
        for input_id, turn in self._by_input.items():
            return turn.child(name, self._about(input_id) | attributes, kind, span_id)
        return self._tracer.start(name, "", self._about("") | attributes, kind)

    def request(self, name: str, attributes: Attributes) -> Span:
        self._request = attributes
        return self.child(name, attributes, SpanKind.CLIENT)

    def cell(self, key: str, call_id: str) -> Span:
        attributes: Attributes = {
            OPERATION: "execute_tool",
            "gen_ai.tool.name": TOOL,
            "gen_ai.tool.call.id": call_id,
        }
        span_id = _hashed(f"{next(iter(self._by_input), '')} cell {key}")
        return self.child(f"execute_tool {TOOL}", attributes, span_id=span_id)

    def host_call(self, cell: Span, name: str) -> Span:
        return cell.child(name, self._about(next(iter(self._by_input), "")))

    def follow(self, events: Sequence[Event], before: State, after: State) -> None:
        """Open and close spans to match a commit."""
        self._metrics.follow(events, before, self._request)
        resumed = before.turn if events[-1].HasField("recovered") else None
        if resumed is not None and not before.standing.handed_over:
            self._export_lost(before, resumed)
        # Within a turn, most commits move no input.
        if before.queued or after.turn is None or before.running.keys() != after.running.keys():
            self._settle_all(events, before)
        for input_id, item in after.running.items():
            if input_id not in self._by_input:
                links = self._links(item.admitted, resumed)
                self._open(item.admitted, after.running_turn()).links = links

    def close(self, end_time: int = 0) -> None:
        for span in self._by_input.values():
            span.end(end_time)
        self._by_input.clear()

    def _about(self, input_id: str) -> Attributes:
        return {SESSION: self._session, INPUT_ID: input_id}

    def _links(self, admitted: InputAdmitted, resumed: Turn | None) -> list[Link]:
        links = []
        if turn := next(iter(self._by_input.values()), None):
            links += Link.to(turn.traceparent, {_WHY_LINKED: "joins"})
        if admitted.attempt > 1:
            links += Link.to(admitted.traceparent, {_WHY_LINKED: "retries"})
        if resumed is not None:
            earlier = _turn_id(admitted, resumed)
            links += Link.to(admitted.traceparent, {_WHY_LINKED: "resumes"}, earlier)
        return links

    def _open(self, admitted: InputAdmitted, turn: Turn) -> Span:
        attributes: Attributes = {
            **self._about(admitted.input_id),
            OPERATION: "invoke_agent",
            "gen_ai.provider.name": self._provider,
            "gen_ai.agent.name": "wakeful",
            "wakeful.input.attempt": admitted.attempt,
        }
        span = self._by_input[admitted.input_id] = self._tracer.start(
            "invoke_agent wakeful",
            admitted.traceparent,
            attributes,
            span_id=_turn_id(admitted, turn),
        )
        return span

    def _export_lost(self, state: State, turn: Turn) -> None:
        """They end at the lost worker's last commit."""
        start, end = turn.start_micros * 1000, turn.active_micros * 1000
        for item in state.running.values():
            span = self._open(item.admitted, turn)
            span.started = start
            span.fail("worker_lost")
        if turn.phase == PHASE_CELL and state.running and (call := state.open_call()):
            cell = self.cell(cell_key(turn), call.id)
            cell.started = end
            cell.fail("worker_lost")
            cell.end(end)
        self.close(end)

    def _settle_all(self, events: Sequence[Event], before: State) -> None:
        for event in events:
            for change in event.changes:
                if is_settled(change.state) and (item := before.find(change.input_id)):
                    self._settle(item.admitted, change)
            if event.HasField("turn_ended") or before.turn is None:
                self.close()

    def _settle(self, admitted: InputAdmitted, change: StateChange) -> None:
        input_id, outcome = admitted.input_id, describe(change.state, change.reason)
        # An input that was held in the queue has had no span yet.
        span = self._by_input.get(input_id) or self._tracer.start(
            "hold", admitted.traceparent, self._about(input_id)
        )
        span.attributes["wakeful.input.outcome"] = outcome
        if change.state == FAILED:
            span.fail(change.reason)
        if input_id not in self._by_input:
            span.end()
        level = logging.WARNING if change.state == FAILED else logging.INFO
        log.log(level, _OUTCOME_LINE, input_id, self._session, outcome, span.trace_id)


def _turn_id(admitted: InputAdmitted, turn: Turn) -> str:
    """A turn's start moves on with each recovery, so each worker's part has an id of its own."""
    return _hashed(f"{admitted.input_id} {turn.start_micros}")


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
