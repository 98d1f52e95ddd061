"""How each event changes the state. Events carry their own text, so this needs no templates."""

from collections.abc import Callable

from wakeful.journal.events import (
    FROM_OUTSIDE,
    HELD,
    QUEUED,
    RUNNING,
    SPEND_HOLD,
    kind_of,
    micros_of,
)
from wakeful.text import first_line
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, OpenInput, StateChange, Turn
from wakeful_protos.journal.v1.message_pb2 import ROLE_TOOL, ROLE_USER, Message
from wakeful_turns.context import Entry
from wakeful_turns.loop import attention, ledger, routes, summaries, window
from wakeful_turns.loop.arguments import arguments_hash
from wakeful_turns.loop.attachments import files_of
from wakeful_turns.loop.retries import STALE_REASONING, TOO_LONG
from wakeful_turns.loop.state import IllegalEventError, State, clone, edit


def fold(state: State, event: Event) -> str:
    """Advance `state` by the next event, and return its kind."""
    state.seq += 1
    kind = kind_of(event)
    if kind not in _FOLDS:
        raise IllegalEventError(f"event {state.seq} is of a kind that this Wakeful does not know")
    _FOLDS[kind](state, event)
    if event.taint:
        state.standing.taint.extend(ledger.new_taint(state, event.taint))
    if state.turn is not None and kind not in FROM_OUTSIDE:
        state.turn.active_micros = micros_of(event)
    requeued = False
    for change in event.changes[:]:
        requeued |= _move(state, change)
    if requeued:
        state.queued = dict(sorted(state.queued.items(), key=lambda pair: pair[1].admit_micros))
    return kind


def _move(state: State, change: StateChange) -> bool:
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


def _only_changes(state: State, event: Event) -> None:
    """All that the event does is in its `changes`."""


def _input_admitted(state: State, event: Event) -> None:
    admitted = event.input_admitted
    waiting = state.undecided if admitted.awaits_attention else state.queued
    waiting[admitted.input_id] = OpenInput(
        admitted=admitted, admit_micros=micros_of(event), made=admitted.made
    )


def _input_cancelled(state: State, event: Event) -> None:
    for change in event.changes[:1]:
        item = _open_input(state, change.input_id)
        if item.shown:
            state.standing.cancelled.append(first_line(item.admitted.text))
        if change.input_id in state.running:
            state.running_turn().interrupted = True
        ledger.withdraw(state, item)


def _session_stopped(state: State, event: Event) -> None:
    state.standing.stopped = True
    if state.turn is not None:
        state.turn.interrupted = True


def _session_resumed(state: State, event: Event) -> None:
    state.standing.stopped = False


def _session_reset(state: State, event: Event) -> None:
    state.replace_context([])
    state.turn = None
    state.standing.reset_seq = state.seq
    if workspace := event.session_reset.workspace:
        state.standing.workspace = workspace
        for carried in ("taint", "fetched_links", "undelivered", "ancestors", "ran_cells"):
            state.standing.ClearField(carried)
    for name in (
        "has_variables",
        "variables_gone",
        "workspace_gone",
        "overheard",
        "cancelled",
        "crashes",
        "summary",
        "window",
    ):
        state.standing.ClearField(name)


def _inputs_shown(state: State, event: Event) -> None:
    if state.turn is None:
        state.turn = Turn(start_micros=micros_of(event))
    # What was said before is no answer to these.
    state.turn.ClearField("cell_speech")
    for shown, change in zip(event.inputs_shown.inputs, event.changes, strict=False):
        item = state.queued[change.input_id] = clone(_take(state, change.input_id))
        item.shown = True
        state.add(entry := shown_entry(item, shown))
        state.turn.input_tokens += entry.tokens
        state.standing.undelivered.extend(files_of(item))
        ledger.remember_operator_links(state, item)


def shown_entry(item: OpenInput, shown: pb.Shown) -> Entry:
    text = f"{shown.heading}\n{shown.shortened or item.admitted.text}{shown.appendix}"
    return Entry(Message(role=ROLE_USER, text=text, images=shown.images), item.admitted.input_id)


def _model_requested(state: State, event: Event) -> None:
    turn, receipt = state.running_turn(), event.model_requested
    if receipt.purpose:
        summaries.requested(turn, receipt.route)
    else:
        turn.phase = pb.PHASE_MODEL
        routes.take(turn, receipt.route)


def _model_responded(state: State, event: Event) -> None:
    turn, response = state.running_turn(), event.model_responded
    usage, message = response.usage, response.message
    turn.cost_micro_usd += usage.cost_micro_usd
    if not response.purpose:
        state.add(Entry(message))
    used = usage.input_tokens - usage.cached_tokens + usage.output_tokens
    turn.tokens += used if usage.input_tokens else state.context_tokens
    if response.purpose:
        summaries.answered(turn, response)
        return
    turn.steps += 1
    turn.phase = pb.PHASE_UNSPECIFIED
    turn.response_seq, turn.calls, turn.results = state.seq, len(message.calls), 0
    turn.cut_short = response.cut_short
    turn.failures = 0
    turn.ClearField("failure")
    turn.ClearField("troubles")
    if not message.calls and not response.cut_short:
        turn.ending = pb.ENDING_PROSE
    if prose := message.text.strip():
        _keep_prose(state, turn, prose)


def _keep_prose(state: State, turn: Turn, prose: str) -> None:
    """Remember plain text that may have been meant as the answer."""
    reminded = pb.NOTE_KIND_REMINDER in turn.noted
    if turn.ending != pb.ENDING_PROSE:
        if not reminded and not all(item.answered for item in state.running.values()):
            turn.prose = prose
    elif not (reminded and prose in turn.prose):
        turn.prose = f"{turn.prose}\n\n{prose}".strip() if reminded else prose


def _model_failed(state: State, event: Event) -> None:
    turn = state.running_turn()
    turn.cost_micro_usd += event.model_failed.usage.cost_micro_usd
    # Held work can ask again later, so a spending cap is no reason to go without a summary.
    if event.model_failed.purpose and event.model_failed.reason != SPEND_HOLD:
        summaries.failed(turn, event)
        return
    if event.model_failed.reason == TOO_LONG:
        window.narrow(state, event)
    if event.model_failed.reason == STALE_REASONING:
        routes.forget_reasoning(state)
    turn.phase = pb.PHASE_UNSPECIFIED
    turn.failure.CopyFrom(event.model_failed)
    turn.failures += 1
    turn.failure_micros = micros_of(event)


def _cell_started(state: State, event: Event) -> None:
    turn = state.running_turn()
    turn.phase = pb.PHASE_CELL
    for name in ("cell_speech", "cell_effects", "cell_deeds"):
        turn.ClearField(name)
    state.standing.has_variables = state.standing.ran_cells = True


def _spoke(state: State, event: Event) -> None:
    turn = state.running_turn()
    turn.messages += 1
    turn.prose = ""
    turn.cell_speech.append(first_line(event.spoke.text))
    for input_id, item in state.running.items():
        if not item.answered:
            edit(state.running, input_id).answered = True


def _cell_finished(state: State, event: Event) -> None:
    turn, finished, call = state.running_turn(), event.cell_finished, state.open_call()
    if call is None:
        raise IllegalEventError(f"event {state.seq} is a result, and no call is open")
    state.add(Entry(Message(role=ROLE_TOOL, call_id=call.id, text=finished.text)))
    turn.results += 1
    turn.phase = pb.PHASE_UNSPECIFIED
    if finished.waits:
        turn.ending = pb.ENDING_WAIT
    if finished.status == pb.CELL_STATUS_NO_KERNEL:
        turn.no_kernel = finished.text
    if finished.kernel_lost:
        state.standing.has_variables = state.standing.variables_gone = False
        ledger.distrust_repeats(state)
    if finished.status in (pb.CELL_STATUS_OK, pb.CELL_STATUS_ERROR):
        state.standing.ClearField("undelivered")
    if finished.status == pb.CELL_STATUS_OK:
        turn.ClearField("failed_cells")
    elif finished.status not in _NOT_THE_CELLS_FAULT:
        turn.failed_cells.append(arguments_hash(call))


def _noted(state: State, event: Event) -> None:
    kind = event.noted.kind
    state.add(Entry(Message(role=ROLE_USER, text=event.noted.text)))
    if kind == pb.NOTE_KIND_VARIABLES_GONE:
        state.standing.variables_gone = False
    elif kind == pb.NOTE_KIND_VERDICT:
        ledger.verdict_told(state)
    elif kind == pb.NOTE_KIND_OVERHEARD:
        state.standing.ClearField("overheard")
    elif kind == pb.NOTE_KIND_FORKED:
        state.standing.workspace_gone = False
    elif kind == pb.NOTE_KIND_CANCELLED:
        state.standing.ClearField("cancelled")
    elif kind == pb.NOTE_KIND_CUT_SHORT:
        state.running_turn().cut_short = False
    else:
        turn = state.running_turn()
        turn.noted.append(kind)
        turn.ending = pb.ENDING_UNSPECIFIED
        if kind == pb.NOTE_KIND_LAST_STEP:
            turn.last_step = turn.steps + 1


def _turn_ended(state: State, event: Event) -> None:
    ledger.turn_ended(state)
    window.expire(state, event)
    state.turn = None
    state.standing.crashes = 0


def _compacted(state: State, event: Event) -> None:
    state.restore(event.compacted.checkpoint)
    state.standing.checkpoint_seq = state.seq


def _trimmed(state: State, event: Event) -> None:
    waiting = state.queued, state.undecided, state.held
    state.restore(event.trimmed.checkpoint)
    state.queued, state.undecided, state.held = waiting


def _forked(state: State, event: Event) -> None:
    state.restore(event.forked.checkpoint)


def _setup_changed(state: State, event: Event) -> None:
    state.standing.setup_id = event.setup_changed.setup_id
    state.standing.release_id = event.setup_changed.release_id
    state.standing.ClearField("window")
    if state.turn is not None:
        routes.start_over(state.turn)
        state.turn.ClearField("summary_tries")


def _kernel_closed(state: State, event: Event) -> None:
    state.standing.has_variables = False
    state.standing.variables_gone = True


def _handed_over(state: State, event: Event) -> None:
    state.standing.handed_over = True


def _recovered(state: State, event: Event) -> None:
    if not state.standing.handed_over:
        state.standing.crashes += 1
        state.standing.effect_lost = state.standing.HasField("open_effect")
        ledger.distrust_repeats(state)
    state.standing.handed_over = False
    if (turn := state.turn) is not None:
        turn.start_micros += micros_of(event) - turn.active_micros
        lost_cell = turn.phase in (pb.PHASE_CELL, pb.PHASE_LOST_CELL)
        turn.phase = pb.PHASE_LOST_CELL if lost_cell else pb.PHASE_UNSPECIFIED


_NOT_THE_CELLS_FAULT = (
    pb.CELL_STATUS_LOST,
    pb.CELL_STATUS_INTERRUPTED,
    pb.CELL_STATUS_SKIPPED,
    pb.CELL_STATUS_HELD,
)

_FOLDS: dict[str, Callable[[State, Event], None]] = {
    "input_admitted": _input_admitted,
    "input_cancelled": _input_cancelled,
    "input_continued": _only_changes,
    "session_stopped": _session_stopped,
    "session_resumed": _session_resumed,
    "session_reset": _session_reset,
    "inputs_shown": _inputs_shown,
    "inputs_held": _only_changes,
    "holds_lifted": _only_changes,
    "model_requested": _model_requested,
    "model_responded": _model_responded,
    "model_failed": _model_failed,
    "cell_started": _cell_started,
    "spoke": _spoke,
    "cell_finished": _cell_finished,
    "noted": _noted,
    "turn_ended": _turn_ended,
    "compacted": _compacted,
    "trimmed": _trimmed,
    "attention_decided": attention.decided,
    "input_flagged": _only_changes,
    "relayed": attention.relayed,
    "forked": _forked,
    "effect_started": ledger.started,
    "effect_held": ledger.held,
    "effect_finished": ledger.finished,
    "effect_decided": ledger.decided,
    "setup_changed": _setup_changed,
    "kernel_closed": _kernel_closed,
    "handed_over": _handed_over,
    "recovered": _recovered,
}
