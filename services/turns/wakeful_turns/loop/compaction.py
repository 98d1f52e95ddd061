"""Making room in the context by dropping its oldest messages."""

from wakeful_protos.journal.v1.event_pb2 import Compacted, Event
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, ROLE_TOOL, ROLE_USER, Message
from wakeful_turns.context import BYTES_PER_TOKEN, Entry
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

_EVENTS_PER_CHECKPOINT = 5000
_BYTES_PER_EVENT = 100


def compact(state: State, rules: Rules, *, keep: int) -> Event | None:
    """Keep the turn's inputs and about `keep` tokens. None if that would free nothing.

    The model's latest step always stays in some form, or the model would do it again.
    """
    marker = _note(rules.text("shortened.context"))
    latest = {entry.input_id: entry for entry in state.context}
    pinned = {latest[input_id] for input_id in state.running}
    fixed = marker.tokens + sum(entry.tokens for entry in pinned)
    most = min(rules.room, state.context_tokens - 1) - fixed

    start = _latest_step(state.context)
    step = state.context[start:]
    tokens = sum(entry.tokens for entry in step if entry not in pinned)
    if tokens > most:
        step = _in_brief(step, pinned, rules, most // 2)
    else:
        start = _earliest_kept(state.context, start, pinned, keep - fixed - tokens)
        step = state.context[start:]
    earlier = [entry for entry in state.context[:start] if entry in pinned]
    return _replacing(state, [marker, *earlier, *step])


def without_images(state: State, rules: Rules) -> Event | None:
    """For a provider that refused a request. One image must not fail every later one."""
    remark = rules.text("attachment.dropped")
    entries = [
        _note(entry.message.text + remark, entry.input_id) if entry.has_images else entry
        for entry in state.context
    ]
    return _replacing(state, entries)


def checkpoint_if_due(state: State) -> Event | None:
    """Ignored messages fill the journal and not the context, so no compaction may ever come."""
    events = state.seq - state.standing.checkpoint_seq
    if events < _EVENTS_PER_CHECKPOINT or events * _BYTES_PER_EVENT < _waiting_bytes(state):
        return None
    return Event(compacted=Compacted(checkpoint=state.to_checkpoint()))


def _waiting_bytes(state: State) -> int:
    return sum(item.ByteSize() for inputs in state.groups()[1:] for item in inputs.values())


def _note(text: str, input_id: str = "") -> Entry:
    return Entry(Message(role=ROLE_USER, text=text), input_id)


def _latest_step(context: list[Entry]) -> int:
    """Where the model's last message is, or else the end."""
    indexes = reversed(range(len(context)))
    return next((i for i in indexes if context[i].message.role == ROLE_ASSISTANT), len(context))


def _earliest_kept(context: list[Entry], start: int, pinned: set[Entry], tokens: int) -> int:
    """Where to cut: never before a result, which would part it from its call."""
    for index in reversed(range(start)):
        tokens -= 0 if context[index] in pinned else context[index].tokens
        if tokens < 0:
            break
        if context[index].message.role != ROLE_TOOL:
            start = index
    return start


def _in_brief(step: list[Entry], pinned: set[Entry], rules: Rules, tokens: int) -> list[Entry]:
    """A step that is too large to keep, as one note, and the inputs that followed it."""
    calls = step[0].message.calls if step else []
    results = [entry.message.text for entry in step[1:] if entry not in pinned]
    share = max(0, tokens) // (2 * len(results) or 1)

    def brief(text: str) -> str:
        return rules.shorten(text, share, "shortened.output")

    lines = [
        rules.text("shortened.call", arguments=brief(call.arguments), result=brief(result))
        for call, result in zip(calls, results, strict=False)
    ]
    text = "\n".join([*lines, *map(brief, results[len(calls) :])])
    whole = rules.shorten(text, max(0, tokens), "shortened.output")
    return [_note(rules.text("shortened.step", calls=whole)), *(e for e in step if e in pinned)]


def _replacing(state: State, entries: list[Entry]) -> Event | None:
    after = state.copy()
    after.replace_context(entries)
    if after.context_tokens >= state.context_tokens:
        return None
    if after.turn is not None:
        after.turn.ClearField("failure")
    dropped = len(set(state.context).difference(entries))

    # Copying a long queue into every checkpoint would make the journal grow with its square.
    # So it is copied only once as much has left the context.
    after.standing.trimmed_tokens += state.context_tokens - after.context_tokens
    if _waiting_bytes(after) > after.standing.trimmed_tokens * BYTES_PER_TOKEN:
        after.queued, after.undecided, after.held = {}, {}, {}
        return Event(trimmed=Compacted(dropped_messages=dropped, checkpoint=after.to_checkpoint()))
    after.standing.trimmed_tokens = 0
    return Event(compacted=Compacted(dropped_messages=dropped, checkpoint=after.to_checkpoint()))
