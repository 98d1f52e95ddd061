"""The request for a summary, and what its answer does to the state.

It has no tools and is one plain message, so any route can serve it, and nothing that it reads can
make it act.
"""

from bisect import bisect_right

from wakeful.journal.events import micros_of
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.context_pb2 import PURPOSE_SUMMARY, Strategy
from wakeful_protos.journal.v1.event_pb2 import Event, Turn
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, ROLE_TOOL, Message
from wakeful_turns.context import BYTES_PER_TOKEN, Entry, Preamble, Prompt, user_entry
from wakeful_turns.loop import routes
from wakeful_turns.loop.cutting import cut
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State, clone

_BYTES_PER_WORD = 8
# For the tags around the texts, and the marks where they were shortened.
_FRAME_TOKENS = 80
_MARK_BYTES = 40
# Below this a message says nothing, so the transcript's middle goes instead.
_LEAST_SHARE_BYTES = 150


def prompt(state: State, rules: Rules) -> Prompt:
    plan = cut(state, rules)
    setup = clone(rules.setup)
    setup.tools_json = "[]"
    setup.system_prompt = rules.text(
        f"summary.{Strategy.Name(setup.strategy)}",
        words=plan.summary_tokens * BYTES_PER_TOKEN // _BYTES_PER_WORD,
    )
    most = rules.fixed_tokens + rules.room
    most = min(most, setup.summary_request_tokens or most)
    room = max(0, most - Rules(setup).fixed_tokens - _FRAME_TOKENS)
    last, covered = state.standing.summary, plan.covered
    earlier = rules.shorten(last.text, room // 2, "shortened.output")
    if earlier and last.strategy != setup.strategy:
        earlier, covered = "", [user_entry(earlier), *covered]
    room -= len(earlier.encode()) // BYTES_PER_TOKEN
    transcript = _transcript(covered, rules, max(0, room))
    text = rules.text("summary.request", earlier=earlier, transcript=transcript)
    return Prompt(Preamble(setup), [user_entry(text)])


def receipt(prompt: Prompt, turn: Turn) -> pb.ModelRequested:
    rules, (entry,) = Rules(prompt.setup), prompt.entries
    return pb.ModelRequested(
        step=turn.steps + 1,
        fingerprint=rules.fingerprint(entry.digest),
        messages=1,
        estimated_tokens=rules.fixed_tokens + entry.tokens,
        purpose=PURPOSE_SUMMARY,
    )


def requested(turn: Turn, route: int) -> None:
    """Fold the request."""
    turn.phase = pb.PHASE_SUMMARY
    turn.ClearField("summary_answer")
    routes.take(turn.summary_tries, route)


def failed(turn: Turn, event: Event) -> None:
    turn.phase = pb.PHASE_UNSPECIFIED
    turn.summary_answer.fault = event.model_failed.detail or event.model_failed.reason
    tries = turn.summary_tries
    tries.failure.CopyFrom(event.model_failed)
    tries.failures += 1
    tries.failure_micros = micros_of(event)


def answered(turn: Turn, response: pb.ModelResponded) -> None:
    """Fold the answer. The compaction follows in the same commit."""
    turn.phase = pb.PHASE_UNSPECIFIED
    turn.ClearField("summary_tries")
    if response.cut_short:
        turn.summary_answer.fault = "The answer ran into the output limit."
    elif text := response.message.text.strip():
        turn.summary_answer.text = text
    else:
        turn.summary_answer.fault = "The answer held no text."


def _transcript(covered: list[Entry], rules: Rules, tokens: int) -> str:
    """If it is too long, the longest messages give way first."""
    parts = [part for entry in covered for part in _parts(entry.message, rules)]
    sizes = [len(part.encode()) for part in parts]
    most = tokens * BYTES_PER_TOKEN

    def size_with(share: int) -> int:
        return sum(size + 2 if size <= share else share + _MARK_BYTES for size in sizes)

    share = max(_LEAST_SHARE_BYTES, bisect_right(range(most), most, key=size_with) - 1)
    short = (rules.shorten(part, share // BYTES_PER_TOKEN, "shortened.output") for part in parts)
    return rules.shorten("\n\n".join(short), tokens, "shortened.output")


def _parts(message: Message, rules: Rules) -> list[str]:
    if message.role == ROLE_TOOL:
        return [rules.text("summary.result", text=message.text)]
    if message.role != ROLE_ASSISTANT:
        return [message.text]
    said = [rules.text("summary.said", text=message.text)] if message.text else []
    return said + [rules.text("summary.call", arguments=call.arguments) for call in message.calls]
