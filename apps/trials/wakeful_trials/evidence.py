"""What a run left behind, as checks and scorers get it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wakeful.journal.events import kind_of
from wakeful_protos.journal.v1.event_pb2 import CELL_STATUS_OK, Event
from wakeful_protos.journal.v1.input_pb2 import Input
from wakeful_protos.journal.v1.message_pb2 import ToolCall, Usage
from wakeful_protos.releases.v1.release_pb2 import Activation
from wakeful_trials.entries import Cost
from wakeful_turns.loop.arguments import parse


@dataclass
class Cell:
    session: str
    seq: int
    code: str
    output: str = ""
    ok: bool = False


@dataclass
class Evidence:
    # What the task's steps said, in order, each as it stood when the run ended.
    inputs: list[Input] = field(default_factory=list)
    # Every session's journal and exported trace, those of repairs included.
    events: dict[str, list[Event]] = field(default_factory=dict)
    traces: dict[str, bytes] = field(default_factory=dict)
    # They last until the run is scored. What is in them is untrusted, and may be a link.
    workspaces: dict[str, Path] = field(default_factory=dict)
    # The body of the last request to the model in the last input's session.
    last_request: str = ""
    # The behavior's files when the run began and when it ended, and the changes between.
    behavior_before: dict[str, bytes] = field(default_factory=dict)
    behavior_after: dict[str, bytes] = field(default_factory=dict)
    activations: list[Activation] = field(default_factory=list)

    @property
    def reply(self) -> str:
        """All that was said in answer to the last input."""
        return "\n".join(speech.text for last in self.inputs[-1:] for speech in last.speech)

    def of_kind(self, *kinds: str) -> Iterator[Event]:
        return (e for journal in self.events.values() for e in journal if kind_of(e) in kinds)

    @cached_property
    def cells(self) -> list[Cell]:
        return [cell for name, journal in self.events.items() for cell in _cells(name, journal)]

    def lost(self, facts: list[str]) -> list[str]:
        """The facts that the model no longer had before it in its last request."""
        return [fact for fact in facts if not json_holds(self.last_request, fact)]

    def compactions(self) -> int:
        found = self.of_kind("compacted", "trimmed")
        return sum(bool(e.compacted.dropped_messages or e.trimmed.dropped_messages) for e in found)

    def cost(self) -> Cost:
        return sum((cost for journal in self.events.values() for cost in _costs(journal)), Cost())


def json_holds(encoded: str, text: str) -> bool:
    return json.dumps(text, ensure_ascii=False)[1:-1].lower() in encoded.lower()


def _cells(session: str, journal: list[Event]) -> Iterator[Cell]:
    calls: list[ToolCall] = []
    cell = None
    for event in journal:
        match kind_of(event):
            case "model_responded":
                calls = list(event.model_responded.message.calls)
            case "cell_started":
                yield (cell := Cell(session, event.seq, _code(calls[0]) if calls else ""))
            case "cell_finished":
                if cell:
                    cell.output = event.diagnostics.raw or event.cell_finished.text
                    cell.ok = event.cell_finished.status == CELL_STATUS_OK
                cell, calls = None, calls[1:]


def _code(call: ToolCall) -> str:
    return str((parse(call) or {}).get("code", call.arguments))


def cost_of(usage: Usage) -> Cost:
    tokens = usage.input_tokens + usage.output_tokens
    return Cost(
        tokens=tokens,
        estimated_tokens=tokens if usage.estimated else 0,
        usd=usage.cost_micro_usd / 10**6,
        unpriced_tokens=0 if usage.priced else tokens,
    )


def _costs(journal: list[Event]) -> Iterator[Cost]:
    """A request that never ended may still be billed, so it counts at its estimate."""
    unanswered: list[int] = []
    for event in journal:
        match kind_of(event):
            case "model_requested":
                unanswered.append(event.model_requested.estimated_tokens)
            case "model_responded":
                del unanswered[-1:]
                yield cost_of(event.model_responded.usage) + Cost(steps=1)
            case "model_failed":
                del unanswered[-1:]
                yield cost_of(event.model_failed.usage)
    yield Cost(tokens=sum(unanswered), estimated_tokens=sum(unanswered))
