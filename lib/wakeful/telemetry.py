"""Traces, metrics and logs. Spans are made by hand, and hold no message text."""

import asyncio
import logging
import os
import threading
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from importlib.metadata import entry_points, version
from typing import Any, Literal

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.metrics import Meter, NoOpMeter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wakeful.errors import InvalidError
from wakeful.settings import Settings
from wakeful.text import Redactor

INPUT_ID = "wakeful.input.id"
SESSION = "gen_ai.conversation.id"

Signal = Literal["traces", "metrics"]

_FLUSH_SECONDS = 2
_W3C = TraceContextTextMapPropagator()
# Keeps the series of replicas apart.
_INSTANCE = str(uuid.uuid4())

_chosen_span_id = ContextVar("chosen_span_id", default=0)
_stuck_flushes: list[threading.Thread] = []


@asynccontextmanager
async def tracing(service: str) -> AsyncIterator[trace.Tracer]:
    """Each service has its own provider, so it keeps its name when they share a process."""
    exporters = _exporters("traces")
    # With nowhere to send spans, only their ids are of use, for the logs.
    sampler = None if exporters else ALWAYS_OFF
    provider = TracerProvider(
        sampler, _resource(service), shutdown_on_exit=False, id_generator=_SpanIds()
    )
    for exporter in exporters:
        provider.add_span_processor(BatchSpanProcessor(exporter))
    try:
        yield provider.get_tracer("wakeful")
    finally:
        await _flush(provider.shutdown)


@asynccontextmanager
async def metering(service: str) -> AsyncIterator[Meter]:
    """Give its instruments only labels with few values: never a session or an input."""
    exporters = _exporters("metrics")
    if not exporters:
        yield NoOpMeter("wakeful")
        return
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    # One that is scraped, such as Prometheus's, is its own reader.
    readers = [
        one if isinstance(one, MetricReader) else PeriodicExportingMetricReader(one)
        for one in exporters
    ]
    provider = MeterProvider(readers, _resource(service), shutdown_on_exit=False)
    try:
        yield provider.get_meter("wakeful")
    finally:
        await _flush(provider.shutdown)


def is_exported(meter: Meter) -> bool:
    """If not, skip any work that only feeds it."""
    return not isinstance(meter, NoOpMeter)


def exporter_names(signal: Signal) -> list[str]:
    """Those that the standard variables choose for this process."""

    def otlp(option: str) -> str:
        prefixes = (f"OTEL_EXPORTER_OTLP_{signal.upper()}_", "OTEL_EXPORTER_OTLP_")
        return next(filter(None, (os.environ.get(prefix + option) for prefix in prefixes)), "")

    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return []
    default = "otlp" if otlp("ENDPOINT") else "none"
    chosen = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER") or default
    over_otlp = "otlp_proto_http" if otlp("PROTOCOL").startswith("http") else "otlp_proto_grpc"
    names = [name.strip() for name in chosen.split(",")]
    return [over_otlp if name == "otlp" else name for name in names if name != "none"]


def _exporters(signal: Signal) -> list[Any]:
    def load(name: str) -> Any:
        for entry in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
            return entry.load()()
        raise InvalidError(
            f"OTEL_{signal.upper()}_EXPORTER names {name}, and no such exporter is installed."
        )

    return [load(name) for name in exporter_names(signal)]


def _resource(service: str) -> Resource:
    return Resource.create(
        {
            "service.name": os.environ.get("OTEL_SERVICE_NAME") or f"wakeful-{service}",
            "service.version": version("wakeful"),
            "service.instance.id": _INSTANCE,
        }
    )


async def _flush(shut_down: Callable[[], object]) -> None:
    """A dead collector holds up a process's exit once, and not once for each provider."""
    _stuck_flushes[:] = filter(threading.Thread.is_alive, _stuck_flushes)
    flush = threading.Thread(target=shut_down, daemon=True)
    flush.start()
    await asyncio.to_thread(flush.join, _FLUSH_SECONDS / (10 if _stuck_flushes else 1))
    _stuck_flushes.append(flush)


class _SpanIds(RandomIdGenerator):
    def generate_span_id(self) -> int:
        return _chosen_span_id.get() or super().generate_span_id()


@contextmanager
def span_id(chosen: int) -> Iterator[None]:
    """For a span that another process must be able to name. Start only that one in the block."""
    token = _chosen_span_id.set(chosen)
    try:
        yield
    finally:
        _chosen_span_id.reset(token)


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
    # It logs a traceback for each try at a database that is down, which the services say in a line.
    logging.getLogger("asyncpg.pool").setLevel(logging.ERROR)
