"""Where a full context is cut."""

from dataclasses import dataclass

from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, ROLE_TOOL
from wakeful_turns.context import Entry, user_entry
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

_MOST_SUMMARY_TOKENS = 8000
_LEAST_SUMMARY_TOKENS = 50
# For the note that says that messages left, without a summary's own text.
_HEAD_TOKENS = 110
_BRIEF_TOKENS = 100


@dataclass(frozen=True, slots=True)
class Cut:
    kept: list[Entry]
    # What a summary must cover. The turn's own inputs are here too, as they explain the rest.
    covered: list[Entry]
    # The room for that summary. Zero if there is to be none.
    summary_tokens: int


def cut(state: State, rules: Rules) -> Cut:
    """Keep the turn's inputs and the latest half. Half, so that caches hit for long afterwards.

    The model's latest step always stays in some form, or the model would do it again.
    """
    context = state.context[state.standing.HasField("summary") :]
    latest = {entry.input_id: entry for entry in context}
    pinned = {latest[input_id] for input_id in state.running}
    size = min(rules.room, state.context_tokens - 1)
    fixed = _HEAD_TOKENS + sum(entry.tokens for entry in pinned)
    summary_tokens = min(rules.room // 8, _MOST_SUMMARY_TOKENS, size - fixed - _BRIEF_TOKENS)
    if not rules.setup.strategy or summary_tokens < _LEAST_SUMMARY_TOKENS:
        summary_tokens = 0
    fixed += summary_tokens

    start = _latest_step(context)
    step = context[start:]
    tokens = sum(entry.tokens for entry in step if entry not in pinned)
    if tokens > max(0, size - fixed):
        step, covered = _in_brief(step, pinned, rules, (size - fixed) // 2), context
    else:
        start = _earliest_kept(context, start, pinned, size // 2 - fixed - tokens)
        step, covered = context[start:], context[:start]
    earlier = [entry for entry in context[:start] if entry in pinned]
    return Cut([*earlier, *step], covered, summary_tokens)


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
    calls = step[0].message.calls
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
    note = user_entry(rules.text("shortened.step", calls=whole))
    return [note, *(entry for entry in step if entry in pinned)]
