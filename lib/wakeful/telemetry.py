"""Traces and logs. Spans are made by hand, and hold no message text."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import entry_points, version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wakeful.errors import InvalidError
from wakeful.settings import Settings
from wakeful.text import Redactor

INPUT_ID = "wakeful.input.id"
SESSION = "gen_ai.conversation.id"

_FLUSH_SECONDS = 3
_W3C = TraceContextTextMapPropagator()


@asynccontextmanager
async def tracing(service: str) -> AsyncIterator[trace.Tracer]:
    """Each service has its own provider, so it keeps its name when they share a process."""
    name = os.environ.get("OTEL_SERVICE_NAME") or f"wakeful-{service}"
    resource = Resource.create({"service.name": name, "service.version": version("wakeful")})
    exporters = _exporters()
    # With nowhere to send spans, only their ids are of use, for the logs.
    sampler = None if exporters else ALWAYS_OFF
    provider = TracerProvider(sampler, resource, shutdown_on_exit=False)
    for exporter in exporters:
        provider.add_span_processor(BatchSpanProcessor(exporter))
    try:
        yield provider.get_tracer("wakeful")
    finally:
        # A dead collector must not hold up the exit.
        flush = threading.Thread(target=provider.shutdown, daemon=True)
        flush.start()
        await asyncio.to_thread(flush.join, _FLUSH_SECONDS)


def _exporters() -> list[SpanExporter]:
    def otlp(option: str) -> str:
        prefixes = ("OTEL_EXPORTER_OTLP_TRACES_", "OTEL_EXPORTER_OTLP_")
        return next(filter(None, (os.environ.get(prefix + option) for prefix in prefixes)), "")

    chosen = os.environ.get("OTEL_TRACES_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "none")
    over_otlp = "otlp_proto_http" if otlp("PROTOCOL").startswith("http") else "otlp_proto_grpc"
    names = [name.strip() for name in chosen.split(",")]
    return [_exporter(over_otlp if name == "otlp" else name) for name in names if name != "none"]


def _exporter(name: str) -> SpanExporter:
    for entry in entry_points(group="opentelemetry_traces_exporter", name=name):
        exporter: SpanExporter = entry.load()()
        return exporter
    raise InvalidError(f"OTEL_TRACES_EXPORTER names {name}, and no such exporter is installed.")


def traceparent_of(span: trace.Span) -> str:
    carrier: dict[str, str] = {}
    _W3C.inject(carrier, within(span))
    return carrier.get("traceparent", "")


def continuing(traceparent: str) -> Context:
    """The parent for a span that continues a trace from another process, or from the queue."""
    return _W3C.extract({"traceparent": traceparent}) if traceparent else Context()


def within(span: trace.Span) -> Context:
    return trace.set_span_in_context(span, Context())


def trace_id_of(traceparent: str) -> str:
    return traceparent[3:35]


def mark_failed(span: trace.Span, error_type: str) -> None:
    span.set_attribute("error.type", error_type)
    span.set_status(trace.StatusCode.ERROR)


class _Formatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")
        self._redact = redact

    def formatMessage(self, record: logging.LogRecord) -> str:
        line = super().formatMessage(record)
        context = trace.get_current_span().get_span_context()
        return f"{line} trace_id={context.trace_id:032x}" if context.is_valid else line

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.redact))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
