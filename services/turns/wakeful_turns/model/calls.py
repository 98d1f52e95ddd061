"""Tool calls, put together from their deltas.

Servers disagree on what tells one call from the next: some send no index or always the same one,
some no id, and some repeat the id and the name on every delta.
"""

import json
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

import orjson

from wakeful_protos.journal.v1.message_pb2 import ToolCall
from wakeful_protos.turns.v1.turns_pb2 import PROGRESS_KIND_CALL
from wakeful_turns.model.scrubbing import Field, OnFragment, Scrubber
from wakeful_turns.model.wire import LimitError, as_object, as_text, parse

MAX_CALLS = 1000
_LONGEST_NAME = 1000
_STANDARD_KEYS = frozenset({"id", "index", "type", "function"})


@dataclass(slots=True)
class _Call:
    index: int | None
    arguments: Field
    id: str = ""
    name: str = ""
    extras: dict[str, Any] = field(default_factory=dict)
    repeats_name: bool = False

    def is_ended_by_a_name(self) -> bool:
        """A name after whole arguments is the next call's. Parses once, to stay linear."""
        if not self.name or self.repeats_name:
            return False
        try:
            parse("".join(self.arguments.fragments))
        except ValueError:
            self.repeats_name = True
        return not self.repeats_name


class Calls:
    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None) -> None:
        self._scrub = scrub
        self._on_fragment = on_fragment
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._by_id: dict[str, _Call] = {}

    def add(self, delta: dict[str, Any]) -> int:
        """Returns how many characters the delta added."""
        function = as_object(delta.get("function"))
        call_id, name = as_text(delta.get("id")), as_text(function.get("name"))
        index = delta["index"] if isinstance(delta.get("index"), int) else None
        arguments = _arguments_text(function.get("arguments"))
        if not (call_id or name or arguments or index in self._by_index):
            index = None  # A lone signature belongs to the last call, whatever its index.
        call = self._continued(call_id, index, name) or self._begin(index)
        self._by_index[index] = self._by_index[None] = call
        added = len(arguments)
        if call_id and not call.id:
            call.id, self._by_id[call_id] = call_id, call
            added += len(call_id)
        if name and name != call.name and len(call.name) < _LONGEST_NAME:
            call.name += name
            added += len(name)
        if arguments:
            call.arguments.add(arguments)
        for key in delta.keys() - _STANDARD_KEYS:
            if delta[key] not in (None, "", {}, call.extras.get(key)):
                call.extras[key] = delta[key]
                added += len(key) + len(repr(delta[key]))
        return added

    def _continued(self, call_id: str, index: int | None, name: str) -> _Call | None:
        latest = self._by_index.get(index)
        if not call_id:
            return None if latest and name and latest.is_ended_by_a_name() else latest
        if latest and (latest.id == call_id or not (latest.id or (name and latest.name))):
            return latest
        known = self._by_id.get(call_id)
        return known if known and index in (None, known.index) else None

    def _begin(self, index: int | None) -> _Call:
        if len(self._calls) == MAX_CALLS:
            raise LimitError(f"over {MAX_CALLS:,} tool calls")
        call = _Call(index, Field(PROGRESS_KIND_CALL, self._scrub, self._on_fragment))
        self._calls.append(call)
        return call

    def finish(self) -> list[ToolCall]:
        scrub = self._scrub
        finished: dict[str, ToolCall] = {}
        for call in self._calls:
            if not (call.name or call.arguments.fragments):
                continue
            call_id = scrub.text(call.id)
            if not call_id or call_id in finished:
                call_id = f"call_{token_hex(12)}"
            finished[call_id] = ToolCall(
                id=call_id,
                name=scrub.text(call.name),
                arguments=scrub.json_text(call.arguments.finish()),
                extras_json=orjson.dumps(scrub.value(call.extras)).decode() if call.extras else "",
            )
        return list(finished.values())


def _arguments_text(arguments: object) -> str:
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)
