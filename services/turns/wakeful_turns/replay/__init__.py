"""Trace files, and running one through the real turn loop. docs/replay.md has the format."""

from wakeful_turns.replay.errors import (
    DivergenceError,
    ReplayError,
    TraceCorrupted,
    TraceExhausted,
)
from wakeful_turns.replay.reading import Trace, open_trace
from wakeful_turns.replay.run import Replayed, replay

__all__ = [
    "DivergenceError",
    "ReplayError",
    "Replayed",
    "Trace",
    "TraceCorrupted",
    "TraceExhausted",
    "open_trace",
    "replay",
]
