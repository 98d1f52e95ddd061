"""Spans, made by hand. A parent is always a W3C `traceparent`, as the journal stores it.

The SDK's own spans took a fifth of a turn's time. These are plain records, and the SDK samples,
batches and exports them.
"""

import random
import re
import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import NamedTuple, Self

from opentelemetry.context import Context
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, Decision, ParentBased, Sampler
from opentelemetry.trace import SpanKind

INPUT_ID = "wakeful.input.id"
SESSION = "gen_ai.conversation.id"

Attributes = dict[str, str | int]

_TRACEPARENT = re.compile(
    "(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]([0-9a-f])"
)
_SAMPLED = "13579bdf"


class Link(NamedTuple):
    trace_id: str
    span_id: str
    attributes: Attributes

    @classmethod
    def to(cls, traceparent: str, attributes: Attributes, span_id: str = "") -> list[Self]:
        """None or one. `span_id` names another span of that trace."""
        found = _TRACEPARENT.match(traceparent)
        return [cls(found[1], span_id or found[2], attributes)] if found else []


class Span:
    """Ids are in hex, and times in nanoseconds. As a context manager, it notes what was raised."""

    __slots__ = (
        "_export",
        "attributes",
        "ended",
        "kind",
        "links",
        "name",
        "parent_id",
        "span_id",
        "started",
        "trace_id",
    )
    # All that the SDK's batch processor asks of a span. One that is not sampled never gets there.
    context = SimpleNamespace(trace_flags=SimpleNamespace(sampled=True))

    def __init__(
        self,
        export: "Export | None",
        trace_id: str,
        parent_id: str,
        span_id: str,
        name: str,
        attributes: Attributes,
        kind: SpanKind,
    ) -> None:
        self._export = export
        self.trace_id = trace_id
        self.parent_id = parent_id
        self.span_id = span_id or f"{random.getrandbits(64):016x}"
        self.name = name
        self.attributes = attributes
        self.kind = kind
        self.links: Sequence[Link] = ()
        self.started = self.ended = time.time_ns()

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-{'01' if self._export else '00'}"

    def child(
        self,
        name: str,
        attributes: Attributes,
        kind: SpanKind = SpanKind.INTERNAL,
        span_id: str = "",
    ) -> "Span":
        return Span(self._export, self.trace_id, self.span_id, span_id, name, attributes, kind)

    def fail(self, error_type: str) -> None:
        self.attributes["error.type"] = error_type

    def end(self, when: int = 0) -> None:
        if self._export:
            self.ended = when or time.time_ns()
            self._export(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if raised:
            # Only the type, as the message may quote the conversation.
            self.fail(raised.__name__)
        self.end()


Export = Callable[[Span], None]


class Tracer:
    """With nowhere to export them, spans still have ids, for the logs."""

    def __init__(self, export: Export | None = None, sampler: Sampler = ALWAYS_OFF) -> None:
        self._export = export
        self._sampler = sampler
        self._follows_parent = isinstance(sampler, ParentBased)

    def start(
        self,
        name: str,
        traceparent: str,
        attributes: Attributes,
        kind: SpanKind = SpanKind.INTERNAL,
        span_id: str = "",
    ) -> Span:
        """Without a valid parent it begins a trace. The span keeps and changes `attributes`."""
        found = _TRACEPARENT.match(traceparent)
        trace_id, parent_id, flags = (
            found.groups() if found else (f"{random.getrandbits(128):032x}", "", "")
        )
        if found and self._follows_parent:
            sampled = flags in _SAMPLED
        else:
            verdict = self._sampler.should_sample(Context(), int(trace_id, 16), name)
            sampled = verdict.decision is Decision.RECORD_AND_SAMPLE
        export = self._export if sampled else None
        return Span(export, trace_id, parent_id, span_id, name, attributes, kind)
