"""What the runtime tells the model between steps."""

from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, Turn
from wakeful_turns.loop.attention import overheard_text
from wakeful_turns.loop.outcomes import spent_budget
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

FEW_STEPS = 3


def note(kind: pb.NoteKind.ValueType, text: str) -> Event:
    return Event(noted=pb.Noted(kind=kind, text=text))


def news(state: State, rules: Rules) -> Event | None:
    """What happened to the session behind the model's back."""
    if state.standing.workspace_gone:
        return note(pb.NOTE_KIND_FORKED, rules.text("note.forked"))
    if state.standing.variables_gone:
        return note(pb.NOTE_KIND_VARIABLES_GONE, rules.text("note.variables_gone"))
    if state.standing.cancelled:
        messages = listed(list(state.standing.cancelled), rules)
        return note(pb.NOTE_KIND_CANCELLED, rules.text("note.cancelled", messages=messages))
    if overheard := state.standing.overheard:
        event = note(pb.NOTE_KIND_OVERHEARD, overheard_text(state, rules))
        event.taint.extend(one.taint for one in overheard)
        return event
    return None


def listed(lines: list[str], rules: Rules) -> str:
    text = "\n".join(f"- {line}" for line in lines)
    return rules.shorten(text, rules.room // 8, "shortened.output")


def owes_reminder(state: State, turn: Turn) -> bool:
    """For a turn that is ending in prose."""
    if turn.cell_speech or pb.NOTE_KIND_REMINDER in turn.noted:
        return False
    addressed = [item for item in state.running.values() if item.admitted.addressed]
    return any(turn.prose or not item.answered for item in addressed)


def reminder(turn: Turn, rules: Rules) -> Event:
    if not turn.prose:
        return note(pb.NOTE_KIND_REMINDER, rules.text("note.reminder_empty"))
    prose = rules.shorten(turn.prose, rules.room // 8, "shortened.output")
    return note(pb.NOTE_KIND_REMINDER, rules.text("note.reminder", prose=prose))


def on_budget(turn: Turn, rules: Rules, now: int) -> Event | None:
    if turn.last_step:
        return None
    if spent_budget(turn, rules, now):
        return note(pb.NOTE_KIND_LAST_STEP, rules.text("note.last_step"))
    left = rules.budgets.steps - turn.steps
    if turn.steps and left <= FEW_STEPS and pb.NOTE_KIND_FEW_STEPS not in turn.noted:
        return note(pb.NOTE_KIND_FEW_STEPS, rules.text("note.few_steps", steps=left))
    return None
