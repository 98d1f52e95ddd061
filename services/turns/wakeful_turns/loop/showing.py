"""Which queued inputs the model sees next, and how they read."""

from wakeful.journal.events import RUNNING
from wakeful_protos.journal.v1.event_pb2 import Event, OpenInput, Shown
from wakeful_turns.loop import attachments
from wakeful_turns.loop.attention import clock_time, next_in_line, speaker
from wakeful_turns.loop.inputs import shown_entry
from wakeful_turns.loop.outcomes import change
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

MOST_INPUTS = 50


def show_inputs(state: State, rules: Rules) -> Event | None:
    """Compaction never drops a turn's inputs, so they get at most half the room.

    The rest wait for the next turn.
    """
    if not state.queued:
        return None
    event = Event()
    tokens = 0 if state.turn is None else state.turn.input_tokens
    # An input that is alone is shown whatever its size, and weighing it is a third of the work.
    alone = len(state.queued) + len(state.running) == 1
    for count, item in enumerate(next_in_line(state), len(state.running)):
        shown = _shown(item, rules)
        tokens += 0 if alone else shown_entry(item, shown).tokens
        if count and (count >= MOST_INPUTS or tokens > rules.room // 2):
            break
        event.inputs_shown.inputs.append(shown)
        event.changes.append(change(item, RUNNING))
        admitted = item.admitted
        if admitted.taint or admitted.carried_taint or admitted.attachments:
            taint = admitted.taint, *admitted.carried_taint, *attachments.taint_of(item)
            event.taint.extend(filter(None, taint))
    return event if event.changes else None


def _shown(item: OpenInput, rules: Rules) -> Shown:
    admitted = item.admitted
    remark = rules.text("heading.ambient") if item.ambient else ""
    if item.shown or admitted.attempt > 1:
        remark = rules.text("heading.again" if item.shown else "heading.retry")
    sender = "untrusted" if admitted.taint else "operator"
    heading = rules.text(
        f"heading.{admitted.source if admitted.own else sender}",
        source=speaker(admitted.source, admitted.origin.author),
        time=clock_time(item.admit_micros),
        remark=remark,
    )
    text = admitted.text
    short = rules.shorten(text, rules.room * 2 // 5, "shortened.input", input_id=admitted.input_id)
    shown = Shown(heading=heading, shortened="" if short is text else short)
    if admitted.attachments:
        attachments.show(item, shown, rules)
    return shown
