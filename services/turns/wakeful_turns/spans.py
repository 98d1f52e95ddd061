"""A session's spans, named as OpenTelemetry's GenAI conventions ask, and its log lines."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.trace import Link, Span, SpanKind, Tracer
from opentelemetry.util.types import AttributeValue

from wakeful.journal.events import FAILED, describe, is_settled
from wakeful.telemetry import INPUT_ID, SESSION, continuing, mark_failed, within
from wakeful_protos.journal.v1.event_pb2 import Event, InputAdmitted, StateChange
from wakeful_turns.loop.state import State

log = logging.getLogger("wakeful.turns")

OPERATION = "gen_ai.operation.name"


class TurnSpans:
    """A turn's spans go in its first input's trace. Each other input's trace links to them."""

    def __init__(self, tracer: Tracer, session: str, provider: str) -> None:
        self._tracer = tracer
        self._common = {SESSION: session, "gen_ai.provider.name": provider}
        self._session = session
        self._turn: Span = trace.INVALID_SPAN
        self._by_input: dict[str, Span] = {}

    @contextmanager
    def child(
        self,
        name: str,
        attributes: dict[str, AttributeValue],
        *,
        kind: SpanKind = SpanKind.INTERNAL,
        parent: Span | None = None,
    ) -> Iterator[Span]:
        span = self._tracer.start_span(name, within(parent or self._turn), kind, attributes)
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
        for event in events:
            for change in event.changes:
                if is_settled(change.state) and (item := before.find(change.input_id)):
                    self._settle(item.admitted, change)
            if event.HasField("turn_ended") or before.turn is None:
                self.close()
        for input_id, item in after.running.items():
            if input_id not in self._by_input:
                self._by_input[input_id] = self._open(item.admitted)

    def close(self) -> None:
        for span in self._by_input.values():
            span.end()
        self._by_input.clear()
        self._turn = trace.INVALID_SPAN

    def _open(self, admitted: InputAdmitted) -> Span:
        joins = bool(self._by_input)
        attributes: dict[str, AttributeValue] = {
            **self._common,
            OPERATION: "invoke_agent",
            "gen_ai.agent.name": "wakeful",
            INPUT_ID: admitted.input_id,
            "wakeful.input.attempt": admitted.attempt,
        }
        span = self._tracer.start_span(
            "invoke_agent wakeful",
            continuing(admitted.traceparent),
            attributes=attributes,
            links=[Link(self._turn.get_span_context())] if joins else None,
        )
        if not joins:
            self._turn = span
        return span

    def _settle(self, admitted: InputAdmitted, change: StateChange) -> None:
        # An input that was held in the queue has had no span yet.
        span = self._by_input.get(admitted.input_id) or self._tracer.start_span(
            "hold",
            continuing(admitted.traceparent),
            attributes={SESSION: self._session, INPUT_ID: admitted.input_id},
        )
        outcome = describe(change.state, change.reason)
        span.set_attribute("wakeful.input.outcome", outcome)
        if change.state == FAILED:
            mark_failed(span, change.reason)
        with trace.use_span(span, end_on_exit=admitted.input_id not in self._by_input):
            log.info("Input %s in %s: %s", admitted.input_id, self._session, outcome)
