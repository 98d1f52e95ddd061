"""The real messages and cells in the journal, which are outsiders' text."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from typing import Any

from wakeful.database import Database, load_queries
from wakeful.hook_events import hook_event
from wakeful_protos.journal.v1.attention_pb2 import Attention, Flag
from wakeful_protos.journal.v1.event_pb2 import CellFinished, Event
from wakeful_protos.journal.v1.message_pb2 import ToolCall
from wakeful_protos.releases.v1.gate_pb2 import CellId
from wakeful_protos.releases.v1.releases_pb2 import HookEvent

_SQL = load_queries(files("wakeful_releases") / "recorded.sql")
# An input can be a mebibyte, of which the hook is shown only the start.
_INPUTS_AT_ONCE = 50
_EVENTS_BEFORE_A_CELL = 200


@dataclass(frozen=True)
class RecordedInput:
    id: str
    time: datetime
    event: HookEvent
    decision: Attention
    flag: Flag.ValueType


@dataclass(frozen=True)
class RecordedCell:
    id: CellId
    # The earlier cells of its turn, which may have made the imports and variables that it uses.
    preamble: list[str]
    code: str
    result: CellFinished


class Recorded:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def inputs(self, ids: Sequence[str]) -> list[RecordedInput]:
        """In order, each once, less those that no hook was asked about."""
        wanted = [each for each in dict.fromkeys(ids) if each.isalnum()]
        found: list[RecordedInput] = []
        for start in range(0, len(wanted), _INPUTS_AT_ONCE):
            rows = await self._database.fetch(_SQL.inputs, wanted[start : start + _INPUTS_AT_ONCE])
            found += map(_input, rows)
        return found

    async def flagged(self, most: int) -> list[str]:
        return [row[0] for row in await self._database.fetch(_SQL.flagged, most)]

    async def recent(self, most: int) -> list[str]:
        return [row[0] for row in await self._database.fetch(_SQL.recent, most)]

    async def cells(self, ids: Sequence[CellId]) -> list[RecordedCell]:
        found = []
        for cell in ids:
            rows = await self._database.fetch(
                _SQL.before_cell, cell.session, cell.seq, _EVENTS_BEFORE_A_CELL
            )
            events = [Event.FromString(row[0]) for row in rows]
            if events and events[0].HasField("cell_finished") and (codes := _codes(events)):
                found.append(RecordedCell(cell, codes[:-1], codes[-1], events[0].cell_finished))
        return found


def _input(row: Any) -> RecordedInput:
    admitted = Event.FromString(row["admitted"])
    return RecordedInput(
        row["id"],
        admitted.time.ToDatetime(),
        hook_event(row["session"], admitted.input_admitted),
        Event.FromString(row["decided"]).attention_decided.attention,
        row["flag"],
    )


def _codes(newest_first: Sequence[Event]) -> list[str]:
    """Of the last turn's finished cells, in order. Each result is that of the oldest open call."""
    codes: list[str] = []
    waiting: list[ToolCall] = []
    for event in reversed(newest_first):
        if event.HasField("turn_ended"):
            codes, waiting = [], []
        elif event.HasField("model_responded"):
            waiting = list(event.model_responded.message.calls)
        elif waiting:
            codes.append(_code(waiting.pop(0)))
    return codes


def _code(call: ToolCall) -> str:
    with suppress(ValueError, RecursionError):
        match json.loads(call.arguments, strict=False):
            case {"code": str(code)}:
                return code
    return ""
