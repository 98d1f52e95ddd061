"""Traces, metrics and logs. None of them holds message text."""

from wakeful.telemetry.logs import configure_logging
from wakeful.telemetry.sdk import exporter_names, is_exported, metering, tracing
from wakeful.telemetry.spans import INPUT_ID, SESSION, Attributes, Link, Span, Tracer

__all__ = [
    "INPUT_ID",
    "SESSION",
    "Attributes",
    "Link",
    "Span",
    "Tracer",
    "configure_logging",
    "exporter_names",
    "is_exported",
    "metering",
    "tracing",
]
