"""How each event changes the state. Events carry their own text, so this needs no templates."""

from collections.abc import Callable

from wakeful.journal.events import (
    FROM_OUTSIDE,
    kind_of,
    micros_of,
)
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop import attention, inputs, ledger, routes, steps, window
from wakeful_turns.loop.state import IllegalEventError, State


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
        requeued |= inputs.move(state, change)
    if requeued:
        state.queued = dict(sorted(state.queued.items(), key=lambda pair: pair[1].admit_micros))
    return kind


def _only_changes(state: State, event: Event) -> None:
    """All that the event does is in its `changes`."""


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


_FOLDS: dict[str, Callable[[State, Event], None]] = {
    "input_admitted": inputs.admitted,
    "input_cancelled": inputs.cancelled,
    "input_continued": _only_changes,
    "session_stopped": _session_stopped,
    "session_resumed": _session_resumed,
    "session_reset": _session_reset,
    "inputs_shown": inputs.shown_to_model,
    "inputs_held": _only_changes,
    "holds_lifted": _only_changes,
    "model_requested": steps.requested,
    "model_responded": steps.responded,
    "model_failed": steps.failed,
    "cell_started": steps.cell_started,
    "spoke": steps.spoke,
    "cell_finished": steps.cell_finished,
    "noted": steps.noted,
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
