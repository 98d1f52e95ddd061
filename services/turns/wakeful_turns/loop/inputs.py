"""How events move an input between the queue, the turn and a hold."""

from wakeful.journal.events import (
    HELD,
    QUEUED,
    RUNNING,
    micros_of,
)
from wakeful.text import first_line
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, OpenInput, StateChange, Turn
from wakeful_protos.journal.v1.message_pb2 import ROLE_USER, Message
from wakeful_turns.context import Entry
from wakeful_turns.loop import ledger
from wakeful_turns.loop.attachments import files_of
from wakeful_turns.loop.state import IllegalEventError, State, clone


def move(state: State, change: StateChange) -> bool:
    """Put an input where its new state belongs. Returns whether it went back to the queue."""
    input_id = change.input_id
    stays_in = {QUEUED: state.queued, RUNNING: state.running}.get(change.state, {})
    # Only its attention decision moves an undecided input into the queue.
    if input_id in stays_in or (change.state == QUEUED and input_id in state.undecided):
        return False
    item = _take(state, input_id)
    if change.state == HELD:
        state.held.setdefault(change.reason, {})[input_id] = held = clone(item)
        held.hold_reason = change.reason
        if change.HasField("effect"):
            held.effect.CopyFrom(change.effect)
    elif change.state in (QUEUED, RUNNING):
        stays_in[input_id] = item
    return change.state == QUEUED


def _take(state: State, input_id: str) -> OpenInput:
    item = _open_input(state, input_id)
    for inputs in state.groups():
        inputs.pop(input_id, None)
    if state.held.get(item.hold_reason) == {}:
        del state.held[item.hold_reason]
    return item


def _open_input(state: State, input_id: str) -> OpenInput:
    item = state.find(input_id)
    if item is None:
        raise IllegalEventError(f"event {state.seq} names input {input_id}, which is not open")
    return item


def admitted(state: State, event: Event) -> None:
    admitted = event.input_admitted
    waiting = state.undecided if admitted.awaits_attention else state.queued
    waiting[admitted.input_id] = OpenInput(
        admitted=admitted, admit_micros=micros_of(event), made=admitted.made or None
    )


def cancelled(state: State, event: Event) -> None:
    for change in event.changes[:1]:
        item = _open_input(state, change.input_id)
        if item.shown:
            state.standing.cancelled.append(first_line(item.admitted.text))
        if change.input_id in state.running:
            state.running_turn().interrupted = True
        ledger.withdraw(state, item)


def shown_to_model(state: State, event: Event) -> None:
    if state.turn is None:
        state.turn = Turn(start_micros=micros_of(event))
    # What was said before is no answer to these.
    state.turn.ClearField("cell_speech")
    for shown, change in zip(event.inputs_shown.inputs, event.changes, strict=False):
        item = state.queued[change.input_id] = clone(_take(state, change.input_id))
        item.shown = True
        state.add(entry := shown_entry(item, shown))
        state.turn.input_tokens += entry.tokens
        if item.admitted.attachments:
            state.standing.undelivered.extend(files_of(item))
        ledger.remember_operator_links(state, item)


def shown_entry(item: OpenInput, shown: pb.Shown) -> Entry:
    text = f"{shown.heading}\n{shown.shortened or item.admitted.text}{shown.appendix}"
    return Entry(
        Message(role=ROLE_USER, text=text, images=shown.images or None), item.admitted.input_id
    )
