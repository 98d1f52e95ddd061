"""How the events of a step change its turn: the request, the answer, its cells and notes."""

from wakeful.journal.events import (
    SPEND_HOLD,
    micros_of,
)
from wakeful.text import first_line
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, Turn
from wakeful_protos.journal.v1.message_pb2 import ROLE_TOOL, ROLE_USER, Message
from wakeful_turns.context import Entry
from wakeful_turns.loop import ledger, routes, summaries, window
from wakeful_turns.loop.arguments import arguments_hash
from wakeful_turns.loop.retries import STALE_REASONING, TOO_LONG
from wakeful_turns.loop.state import IllegalEventError, State, edit

_NOT_THE_CELLS_FAULT = (
    pb.CELL_STATUS_LOST,
    pb.CELL_STATUS_INTERRUPTED,
    pb.CELL_STATUS_SKIPPED,
    pb.CELL_STATUS_HELD,
)


def requested(state: State, event: Event) -> None:
    turn, receipt = state.running_turn(), event.model_requested
    if receipt.purpose:
        summaries.requested(turn, receipt.route)
    else:
        turn.phase = pb.PHASE_MODEL
        routes.take(turn, receipt.route)


def responded(state: State, event: Event) -> None:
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


def failed(state: State, event: Event) -> None:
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


def cell_started(state: State, event: Event) -> None:
    turn = state.running_turn()
    turn.phase = pb.PHASE_CELL
    for name in ("cell_speech", "cell_effects", "cell_deeds"):
        turn.ClearField(name)
    state.standing.has_variables = state.standing.ran_cells = True


def spoke(state: State, event: Event) -> None:
    turn = state.running_turn()
    turn.messages += 1
    turn.prose = ""
    turn.cell_speech.append(first_line(event.spoke.text))
    for input_id, item in state.running.items():
        if not item.answered:
            edit(state.running, input_id).answered = True


def cell_finished(state: State, event: Event) -> None:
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


def noted(state: State, event: Event) -> None:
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
