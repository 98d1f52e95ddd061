"""Says how the event that the loop made differs from the recorded one."""

from collections.abc import Iterator
from typing import Any

from wakeful.journal.events import encode, kind_of
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import ToolCall
from wakeful_turns.loop.arguments import parse
from wakeful_turns.loop.state import State
from wakeful_turns.replay.differences import Difference, differences
from wakeful_turns.replay.format import as_json
from wakeful_turns.replay.reading import Record

_LEFT_OUT = "other messages, which only a trace without --compact shows"


def explain(record: Record, actual: Event, state: State) -> list[Difference]:
    expected = record.event
    if kind_of(expected) != kind_of(actual):
        return [Difference("event", payload_of(expected), payload_of(actual))]
    found = list(differences("", payload_of(expected), payload_of(actual)))
    in_a_hash = any(one.path.endswith(("fingerprint", "arguments_hash")) for one in found)
    behind = list(_behind_hashes(record, actual, state)) if in_a_hash else []
    hashes = ("fingerprint", "estimated_tokens", "arguments_hash") if behind else ()
    return behind + [difference for difference in found if not difference.path.endswith(hashes)]


def _behind_hashes(record: Record, actual: Event, state: State) -> Iterator[Difference]:
    if actual.model_requested.purpose:
        return
    match record.fields:
        case {"new_messages": list(new)} if actual.HasField("model_requested"):
            # The messages before these were in the request before, which matched.
            first = max(0, record.event.model_requested.messages - len(new))
            sent = state.context[first : actual.model_requested.messages]
            unchanged: list[Any] = [None] * first
            messages = [as_json(entry.message) for entry in sent]
            yield from differences("request.messages", unchanged + new, unchanged + messages)
        case _ if actual.HasField("model_requested"):
            last = actual.model_requested.messages - 1
            sent_last = [as_json(entry.message) for entry in state.context[last : last + 1]]
            yield Difference(f"request.messages[..{last}]", _LEFT_OUT, sent_last)
        case {"arguments": str(arguments)} if call := state.open_call():
            recorded = parse(ToolCall(arguments=arguments))
            yield from differences("cell.arguments", recorded, parse(call))


def payload_of(event: Event) -> dict[str, Any]:
    fields = as_json(Event.FromString(encode(event)[0]))
    fields.pop("time", None)
    return fields
