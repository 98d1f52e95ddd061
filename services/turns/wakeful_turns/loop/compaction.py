"""Making room in the context by dropping its oldest messages."""

from wakeful_protos.journal.v1.event_pb2 import Compacted, Event
from wakeful_protos.journal.v1.message_pb2 import ROLE_TOOL, ROLE_USER, Message
from wakeful_turns.context import Entry
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State


def compact(state: State, rules: Rules, *, keep: int) -> Event | None:
    """Keep the turn's inputs and about `keep` tokens. None if that would free nothing."""
    marker = Entry(Message(role=ROLE_USER, text=rules.text("shortened.context")))
    latest = {entry.input_id: index for index, entry in enumerate(state.context)}
    pinned = {latest[input_id] for input_id in state.running}
    fixed = marker.tokens + sum(state.context[index].tokens for index in pinned)
    most = min(rules.room, state.context_tokens - 1)
    start = _first_kept(state.context, pinned, keep - fixed, most - fixed)
    kept = [e for index, e in enumerate(state.context) if index >= start or index in pinned]

    after = state.copy()
    after.replace_context([marker, *kept])
    if after.context_tokens >= state.context_tokens:
        return None
    if after.turn is not None:
        after.turn.ClearField("failure")
    dropped = len(state.context) - len(kept)
    return Event(compacted=Compacted(dropped_messages=dropped, checkpoint=after.to_checkpoint()))


def _first_kept(context: list[Entry], pinned: set[int], target: int, most: int) -> int:
    """Where to cut: never before a result, which would part it from its call.

    The model's latest step may pass `target`, up to `most`, as it is lost without it.
    """
    start, tokens, has_step = len(context), 0, False
    for index in reversed(range(len(context))):
        entry = context[index]
        tokens += 0 if index in pinned else entry.tokens
        if tokens > (target if has_step else most):
            break
        if entry.message.role != ROLE_TOOL:
            start = index
            has_step = has_step or entry.message.role != ROLE_USER
    return start
