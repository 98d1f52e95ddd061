"""Decisions about tool calls: which run, what they may say, and how each is closed."""

from collections.abc import Sequence
from dataclasses import dataclass

from wakeful.errors import RefusedError
from wakeful.text import first_line
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, Turn
from wakeful_protos.journal.v1.file_pb2 import File
from wakeful_protos.journal.v1.message_pb2 import ToolCall
from wakeful_turns.loop.arguments import arguments_hash, parse
from wakeful_turns.loop.notes import listed
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

TOOL = "python"

_MOST_OUTPUT_TOKENS = 6000
_LEAST_OUTPUT_TOKENS = 50


@dataclass(slots=True)
class Cell:
    key: str
    call_id: str
    code: str
    # How much of its output the model may read.
    output_tokens: int
    # A kernel from before this event may not run it.
    reset_seq: int
    # Set once a clean reset has replaced the session's first workspace.
    workspace: str
    # Attachments to put in the workspace first.
    files: Sequence[File]


def finished(status: pb.CellStatus.ValueType, text: str, *, kernel_lost: bool = False) -> Event:
    event = Event()
    result = event.cell_finished
    result.status, result.text, result.kernel_lost = status, text, kernel_lost
    return event


def cell_key(turn: Turn) -> str:
    return f"{turn.response_seq}.{turn.results}"


def acting_turn(state: State) -> Turn:
    """The turn of a cell that may still speak and act. Raises `RefusedError`."""
    turn = state.turn
    if turn is None or turn.interrupted or turn.hold_reason or turn.phase != pb.PHASE_CELL:
        raise RefusedError("The turn has ended, so nothing was done.")
    return turn


def advance(state: State, turn: Turn, rules: Rules, call: ToolCall, now: int) -> Event | Cell:
    """The next move for the oldest open call."""
    if turn.phase == pb.PHASE_LOST_CELL or turn.ending == pb.ENDING_WAIT:
        return _closed(turn, rules)
    code = _code(call, rules)
    if isinstance(code, Event):
        return code
    key = cell_key(turn)
    if turn.phase == pb.PHASE_CELL:
        share = min(_MOST_OUTPUT_TOKENS, rules.room // 4 // turn.calls)
        standing = state.standing
        share, files = max(share, _LEAST_OUTPUT_TOKENS), standing.undelivered[:]
        return Cell(key, call.id, code, share, standing.reset_seq, standing.workspace, files)
    if turn.results and now - turn.start_micros >= rules.budgets.seconds * 10**6:
        return finished(pb.CELL_STATUS_SKIPPED, rules.text("result.out_of_time"))
    event = Event()
    started = event.cell_started
    started.key, started.tool, started.arguments_hash = key, call.name, arguments_hash(call)
    if state.standing.taint:
        started.taint.extend(state.standing.taint)
    if rules.setup.cell_taint:
        # Nothing says whether a cell reads a mount, so any cell counts as having done so.
        event.taint.extend(rules.setup.cell_taint)
    return event


def abandon(state: State, turn: Turn, rules: Rules) -> Event | None:
    """Close the oldest open call of a turn that is cut off. Providers refuse unanswered ones."""
    return _closed(turn, rules) if state.open_call() else None


def speech(state: State, rules: Rules, text: str, files: Sequence[File], taint: str = "") -> Event:
    """Raises `RefusedError` if the running cell may not say this."""
    turn = acting_turn(state)
    if turn.messages >= rules.budgets.messages + len(state.running):
        raise RefusedError(f"This turn has sent {turn.messages} messages, and may send no more.")
    event = Event(spoke=pb.Spoke(text=text, files=files or None, taint=taint))
    for input_id, item in state.running.items():
        event.spoke.answers.add(input_id=input_id, attempt=item.admitted.attempt)
    return event


def _closed(turn: Turn, rules: Rules) -> Event:
    if turn.phase not in (pb.PHASE_CELL, pb.PHASE_LOST_CELL):
        return finished(pb.CELL_STATUS_SKIPPED, rules.text("result.skipped"))
    said = rules.text("result.nothing_sent")
    if turn.cell_speech:
        said = rules.text("result.already_sent", messages=listed(list(turn.cell_speech), rules))
    if turn.cell_deeds:
        said += rules.text("result.already_done", effects=listed(list(turn.cell_deeds), rules))
    if turn.phase == pb.PHASE_CELL:
        return finished(pb.CELL_STATUS_INTERRUPTED, rules.text("result.interrupted", speech=said))
    return finished(pb.CELL_STATUS_LOST, rules.text("result.lost", speech=said), kernel_lost=True)


def _code(call: ToolCall, rules: Rules) -> str | Event:
    """The call's code, or the result that tells the model what was wrong with it."""
    if call.name != TOOL:
        text = rules.text("result.unknown_tool", name=first_line(call.name, 80))
        return finished(pb.CELL_STATUS_BAD_CALL, text)
    match parse(call):
        case {"code": str(code)}:
            return code
    text = rules.text("result.bad_arguments", arguments=first_line(call.arguments))
    return finished(pb.CELL_STATUS_BAD_CALL, text)
