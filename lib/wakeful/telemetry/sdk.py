"""Sets up OpenTelemetry's SDK, as the standard variables ask."""

import asyncio
import os
import threading
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import entry_points, version
from typing import Any, Literal

from opentelemetry.metrics import Meter, NoOpMeter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from wakeful.errors import InvalidError
from wakeful.telemetry.spans import Span, Tracer

Signal = Literal["traces", "metrics"]

_FLUSH_SECONDS = 2
# Keeps the series of replicas apart.
_INSTANCE = str(uuid.uuid4())

_stuck_flushes: list[threading.Thread] = []


@asynccontextmanager
async def tracing(service: str) -> AsyncIterator[Tracer]:
    """Each service has its own tracer, so it keeps its name when they share a process."""
    exporters = _exporters("traces")
    if not exporters:
        yield Tracer()
        return
    from wakeful.telemetry.exporting import Batches

    resource = _resource(service)
    processors = [Batches(name, one, resource).processor for name, one in exporters.items()]

    def export(span: Span) -> None:
        for processor in processors:
            processor.on_end(span)

    async with AsyncExitStack() as stack:
        for processor in processors:
            stack.push_async_callback(_flush, processor.shutdown)
        yield Tracer(export, TracerProvider(resource=resource, shutdown_on_exit=False).sampler)


@asynccontextmanager
async def metering(service: str) -> AsyncIterator[Meter]:
    """Give its instruments only labels with few values: never a session or an input."""
    exporters = _exporters("metrics")
    if not exporters:
        yield NoOpMeter("wakeful")
        return
    from opentelemetry.sdk.metrics import AlwaysOffExemplarFilter, MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    # One that is scraped, such as Prometheus's, is its own reader.
    readers = [
        one if isinstance(one, MetricReader) else PeriodicExportingMetricReader(one)
        for one in exporters.values()
    ]
    # An exemplar would name the SDK's current span, and there never is one.
    provider = MeterProvider(
        readers, _resource(service), AlwaysOffExemplarFilter(), shutdown_on_exit=False
    )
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


def _exporters(signal: Signal) -> dict[str, Any]:
    def load(name: str) -> Any:
        for entry in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
            return entry.load()()
        raise InvalidError(
            f"OTEL_{signal.upper()}_EXPORTER names {name}, and no such exporter is installed."
        )

    return {name: load(name) for name in exporter_names(signal)}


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
