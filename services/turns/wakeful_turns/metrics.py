"""What a worker measures, from the events that it commits. No label names a session or an input."""

import asyncio
from collections.abc import Sequence

from opentelemetry.metrics import Histogram, Meter

from wakeful.journal.events import RUNNING, STATE_NAMES, is_settled, kind_of, micros_of
from wakeful.telemetry import Attributes, is_exported
from wakeful_protos.journal.v1.event_pb2 import CellStatus, Event, OpenInput, StateChange
from wakeful_turns.loop.state import State

# The bounds that the GenAI conventions advise, with longer times for turns.
_SECONDS = [0.01 * 2**power for power in range(19)]
_TOKENS = [4**power for power in range(14)]
_GATHER_SECONDS = 0.1
_MODEL_LABELS = ("gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.request.model")


class TurnMetrics:
    def __init__(self, meter: Meter) -> None:
        def histogram(name: str, unit: str = "s", bounds: Sequence[float] = _SECONDS) -> Histogram:
            return meter.create_histogram(name, unit, explicit_bucket_boundaries_advisory=bounds)

        self._exported = is_exported(meter)
        self._commits: list[tuple[Sequence[Event], State, Attributes]] = []
        self._outcomes = meter.create_counter("wakeful.input.outcomes", "{input}")
        self._recoveries = meter.create_counter("wakeful.turn.recoveries", "{turn}")
        self._waits = histogram("wakeful.input.wait")
        self._durations = histogram("wakeful.input.duration")
        self._cells = histogram("wakeful.cell.duration")
        self._requests = histogram("gen_ai.client.operation.duration")
        self._tokens = histogram("gen_ai.client.token.usage", "{token}", _TOKENS)

    def follow(self, events: Sequence[Event], before: State, request: Attributes) -> None:
        """`request` has the attributes of the latest model call."""
        if self._exported:
            if not self._commits:
                asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.record)
            self._commits.append((events, before, request))

    def record(self) -> None:
        """The SDK is quicker at many in a row, as its code stays in the processor's cache."""
        commits, self._commits = self._commits, []
        for commit in commits:
            self._record(*commit)

    def _record(self, events: Sequence[Event], before: State, request: Attributes) -> None:
        for event in events:
            for change in event.changes:
                if item := before.find(change.input_id):
                    self._changed(item, change, event)
            match kind_of(event):
                case "model_responded" | "model_failed":
                    self._answered(event, {k: request[k] for k in _MODEL_LABELS if k in request})
                case "cell_finished":
                    status = CellStatus.Name(event.cell_finished.status)
                    labels = {"wakeful.cell.status": status.removeprefix("CELL_STATUS_").lower()}
                    self._cells.record(event.diagnostics.duration_ms / 1000, labels)
                case "recovered":
                    cause = "handed_over" if before.standing.handed_over else "worker_lost"
                    self._recoveries.add(1, {"wakeful.recovery.cause": cause})

    def _changed(self, item: OpenInput, change: StateChange, event: Event) -> None:
        # Two machines' clocks may disagree.
        seconds = max(micros_of(event) - item.admit_micros, 0) / 10**6
        if change.state == RUNNING and not item.shown:
            self._waits.record(seconds)
        elif is_settled(change.state):
            state = {"wakeful.input.state": STATE_NAMES[change.state]}
            self._outcomes.add(1, {**state, "wakeful.input.reason": change.reason})
            self._durations.record(seconds, state)

    def _answered(self, event: Event, labels: Attributes) -> None:
        failed = event.HasField("model_failed")
        error = {"error.type": event.model_failed.reason} if failed else {}
        self._requests.record(event.diagnostics.duration_ms / 1000, {**labels, **error})
        usage = (event.model_failed if failed else event.model_responded).usage
        for kind, count in (("input", usage.input_tokens), ("output", usage.output_tokens)):
            if count:
                self._tokens.record(count, {**labels, "gen_ai.token.type": kind})
