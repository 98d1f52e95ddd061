"""Hands ended spans to the SDK's batch processor, and from its thread to an exporter."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice, starmap
from typing import Any

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2 as otlp
from opentelemetry.sdk.environment_variables import (
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE,
    OTEL_BSP_MAX_QUEUE_SIZE,
)
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from wakeful.telemetry.spans import Span

_SCOPE = InstrumentationScope("wakeful")
_SAMPLED = trace.TraceFlags(trace.TraceFlags.SAMPLED)
_KINDS = {kind: otlp.Span.SpanKind.Value(f"SPAN_KIND_{kind.name}") for kind in trace.SpanKind}
_SIZE_VARIABLES = {OTEL_BSP_MAX_QUEUE_SIZE, OTEL_BSP_MAX_EXPORT_BATCH_SIZE}
# Twice the SDK's, whose queue would hold under a second of a busy worker's spans.
_SIZES: dict[str, Any] = {"max_queue_size": 4096, "max_export_batch_size": 1024}


class Batches(SpanExporter):
    def __init__(self, name: str, exporter: Any, resource: Resource) -> None:
        self._exporter = exporter
        self._resource = resource
        self._limits = SpanLimits()
        self._send_otlp = _otlp_sender(name, exporter)
        sizes = {} if _SIZE_VARIABLES & os.environ.keys() else _SIZES
        self.processor: Any = BatchSpanProcessor(self, **sizes)

    def export(self, spans: Sequence[Any]) -> SpanExportResult:
        ended = [_within(self._limits, span) for span in spans]
        if self._send_otlp:
            self._send_otlp(otlp_request(ended, self._resource))
        else:
            self._exporter.export([readable(span, self._resource) for span in ended])
        return SpanExportResult.SUCCESS  # The exporter has logged any failure.

    def shutdown(self) -> None:
        self._exporter.shutdown()


def _otlp_sender(name: str, exporter: Any) -> Callable[[ExportTraceServiceRequest], object] | None:
    """Keeps an OTLP exporter's settings, connection and retries, and skips its slow encoder.

    These are not public names, so pyproject.toml holds the exporters to one minor version.
    """
    if name == "otlp_proto_http":
        return lambda request: exporter._client.export(request.SerializeToString())
    if name == "otlp_proto_grpc":
        exporter._translate_data = lambda requests: requests[0]
        return lambda request: exporter.export([request])
    return None


def _within(limits: SpanLimits, span: Span) -> Span:
    most, longest = limits.max_span_attributes, limits.max_span_attribute_length
    if longest is not None or (most is not None and len(span.attributes) > most):
        span.attributes = {
            key: value[:longest] if isinstance(value, str) else value
            for key, value in islice(span.attributes.items(), most)
        }
    span.links = span.links[: limits.max_links]
    return span


def readable(span: Span, resource: Resource) -> ReadableSpan:
    def context(trace_id: str, span_id: str) -> trace.SpanContext:
        return trace.SpanContext(int(trace_id, 16), int(span_id, 16), False, _SAMPLED)

    failed = "error.type" in span.attributes
    return ReadableSpan(
        span.name,
        context(span.trace_id, span.span_id),
        context(span.trace_id, span.parent_id) if span.parent_id else None,
        resource,
        span.attributes,
        links=[trace.Link(context(*ids), attributes) for *ids, attributes in span.links],
        kind=span.kind,
        status=trace.Status(trace.StatusCode.ERROR if failed else trace.StatusCode.UNSET),
        start_time=span.started,
        end_time=span.ended,
        instrumentation_scope=_SCOPE,
    )


def otlp_request(spans: Sequence[Span], resource: Resource) -> ExportTraceServiceRequest:
    """The library encodes the resource, the first span, and the few with a link or an error."""
    plain: list[Span] = []
    rest = [readable(spans[0], resource)]
    for span in spans[1:]:
        if span.links or "error.type" in span.attributes:
            rest.append(readable(span, resource))
        else:
            plain.append(span)
    request = encode_spans(rest)
    add = request.resource_spans[0].scope_spans[0].spans.add
    for span in plain:
        added = add(
            trace_id=bytes.fromhex(span.trace_id),
            span_id=bytes.fromhex(span.span_id),
            parent_span_id=bytes.fromhex(span.parent_id),
            name=span.name,
            kind=_KINDS[span.kind],
            start_time_unix_nano=span.started,
            end_time_unix_nano=span.ended,
        )
        added.MergeFromString(b"".join(starmap(_attribute, span.attributes.items())))
    return request


@lru_cache(maxsize=4096)
def _attribute(key: str, value: str | int) -> bytes:
    """A span with only this attribute. Joined protos merge, and most attributes recur."""
    typed = AnyValue(string_value=value) if isinstance(value, str) else AnyValue(int_value=value)
    return otlp.Span(attributes=[KeyValue(key=key, value=typed)]).SerializeToString()
