"""The next thing to do: a pure function of the state, the rules and the time."""

from collections import Counter
from dataclasses import dataclass

from wakeful.journal.events import FAILED, HELD, SETUP_HOLDS, SPEND_HOLD, UNKNOWN_HOLD, kind_of
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.context_pb2 import PURPOSE_SUMMARY, PURPOSE_UNSPECIFIED, Purpose
from wakeful_protos.journal.v1.event_pb2 import Event, Turn
from wakeful_turns.context import Prompt
from wakeful_turns.loop import cells, compaction, gate, notes, outcomes, retries, routes, summaries
from wakeful_turns.loop.attention import burst_end
from wakeful_turns.loop.cells import Cell
from wakeful_turns.loop.compaction import checkpoint_if_due, without_images
from wakeful_turns.loop.gate import Approved
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.showing import show_inputs
from wakeful_turns.loop.state import State
from wakeful_turns.loop.window import narrowed

MOST_CRASHES = 5
REPEATS_BEFORE_NOTE = 2
REPEATS_BEFORE_STOP = 4


@dataclass(slots=True)
class Request:
    prompt: Prompt
    # The event that holds its receipt.
    seq: int
    purpose: Purpose.ValueType = PURPOSE_UNSPECIFIED
    route: int = 0


@dataclass(frozen=True, slots=True)
class Sleep:
    until_micros: int


Action = Request | Cell | Approved | Sleep
# An event to record, an action to perform, or nothing until the journal grows.
Decision = Event | Action | None


def has_work(state: State, rules: Rules) -> bool:
    return bool(is_midway(state) or state.queued or _lifted_hold(state, rules))


def is_midway(state: State) -> bool:
    """Whether a worker that died now would leave something half done."""
    return state.turn is not None or state.standing.HasField("open_effect")


def decide(state: State, rules: Rules, now: int) -> Decision:
    turn, rules = state.turn, narrowed(state, rules)
    if state.standing.handed_over:
        return None
    if unfinished := gate.unfinished(state, rules):
        return unfinished
    if turn is None:
        return _between_turns(state, rules, now)
    if cut_off := _cut_off(state, turn, rules):
        return cells.abandon(state, turn, rules) or cut_off
    if turn.phase in (pb.PHASE_MODEL, pb.PHASE_SUMMARY):
        return request_of(state, rules)
    if turn.HasField("summary_answer"):
        return _after_summary(state, turn, rules, now)
    if call := state.open_call():
        return cells.advance(state, turn, rules, call, now)
    return _end_of_turn(state, turn, rules, now) or _next_step(state, turn, rules, now)


def request_of(state: State, rules: Rules) -> Request:
    """The request whose receipt is the latest."""
    turn = state.running_turn()
    prompt, purpose, route = Prompt(rules.preamble, state.context), PURPOSE_UNSPECIFIED, turn.route
    if turn.phase == pb.PHASE_SUMMARY:
        prompt, purpose = summaries.prompt(state, narrowed(state, rules)), PURPOSE_SUMMARY
        route = turn.summary_tries.route
    return Request(routes.routed(prompt, route, rules), state.seq, purpose, route)


def accept(state: State, rules: Rules, result: Event) -> Event | None:
    """An action's result as it is to be recorded, or nothing if its turn was ended meanwhile."""
    if result.HasField("effect_finished"):
        return result
    if state.turn is None or state.turn.interrupted:
        return None
    if state.turn.phase == pb.PHASE_SUMMARY:
        getattr(result, kind_of(result)).purpose = PURPOSE_SUMMARY
    if state.turn.phase == pb.PHASE_MODEL:
        result.ClearField("changes")
        if changes := retries.progress(state, state.turn, rules, result):
            result.changes.extend(changes)
    return result


def ends_turn(state: State, turn: Turn) -> Event | None:
    """The end of the turn, if the model has asked for it and needs no reminder."""
    owes_reminder = turn.ending == pb.ENDING_PROSE and notes.owes_reminder(state, turn)
    return outcomes.finish(state, turn) if turn.ending and not owes_reminder else None


def starts_step(decision: Decision) -> bool:
    """Whether a worker that is leaving should stop short of this."""
    if isinstance(decision, Event):
        return decision.HasField("model_requested") or decision.HasField("inputs_shown")
    return isinstance(decision, Sleep)


def _lifted_hold(state: State, rules: Rules) -> str | None:
    lifted = (r for r in SETUP_HOLDS if r in state.held and r != rules.setup.hold_reason)
    return next(lifted, None)


def _between_turns(state: State, rules: Rules, now: int) -> Event | Sleep | None:
    if reason := _lifted_hold(state, rules):
        return outcomes.lift_hold(state, reason)
    if not state.queued:
        return None
    if hold := outcomes.obstacle(state, rules):
        return outcomes.hold_queued(state, *hold)
    if state.standing.crashes >= MOST_CRASHES:
        return outcomes.crash_loop(state)
    if now < (start := burst_end(state)):
        return Sleep(start)
    return checkpoint_if_due(state) or notes.news(state, rules) or show_inputs(state, rules)


def _cut_off(state: State, turn: Turn, rules: Rules) -> Event | None:
    """The end of a turn that may not go on, wherever it has got to."""
    cell_is_ending = turn.phase == pb.PHASE_CELL and not turn.interrupted
    # An approval can be asked for again, but the operator must hear of an unknown outcome.
    if turn.hold_reason == UNKNOWN_HOLD or (turn.hold_reason and not turn.interrupted):
        return None if cell_is_ending else outcomes.hold_for_effect(state, turn)
    if hold := outcomes.obstacle(state, rules):
        return outcomes.end_all(state, turn, HELD, *hold)
    if turn.interrupted:
        return outcomes.requeue(state)
    if turn.no_kernel:
        return outcomes.end_all(state, turn, FAILED, "no_kernel", turn.no_kernel)
    if state.standing.crashes >= MOST_CRASHES:
        return outcomes.crash_loop(state)
    return None


def _after_summary(state: State, turn: Turn, rules: Rules, now: int) -> Event | Sleep:
    """What leaves without a summary is in none later, so a failure is tried again as a step's."""
    tries = turn.summary_tries
    if not tries.HasField("failure") or (next_try := retries.next_try(tries, rules)) is None:
        return compaction.with_summary(state, turn, rules)
    ready_micros, route = next_try
    if now < ready_micros:
        return Sleep(ready_micros)
    return compaction.ask_for_summary(state, turn, rules, route)


def _end_of_turn(state: State, turn: Turn, rules: Rules, now: int) -> Event | None:
    """What follows a finished step, if not simply another."""
    if ended := ends_turn(state, turn):
        return ended
    if _repeats(turn) >= REPEATS_BEFORE_STOP:
        detail = f"The model ran the same failing cell {_repeats(turn)} times, so it was stopped."
        return outcomes.end_all(state, turn, FAILED, "repeating", detail)
    if turn.last_step and turn.steps >= turn.last_step:
        return outcomes.out_of_budget(state, turn, rules, now)
    return notes.reminder(turn, rules) if turn.ending else None


def _next_step(state: State, turn: Turn, rules: Rules, now: int) -> Event | Sleep:
    if turn.HasField("failure"):
        failure = turn.failure
        if failure.reason == retries.TOO_LONG and turn.failures < rules.budgets.model_tries:
            shorter = compaction.make_room(state, turn, rules)
            return shorter or outcomes.end_all(state, turn, FAILED, failure.reason, failure.detail)
        if failure.reason == SPEND_HOLD:
            return outcomes.end_all(state, turn, HELD, SPEND_HOLD, failure.detail)
        if failure.reason == retries.REJECTED and (plain := without_images(state, rules)):
            return plain
    if (next_try := retries.next_try(turn, rules)) is None:
        return outcomes.end_all(state, turn, FAILED, *retries.causes(turn))
    ready_micros, route = next_try
    if now < ready_micros:
        return Sleep(ready_micros)
    return (
        notes.news(state, rules)
        or gate.act_on_verdict(state, rules)
        or _note_on_conduct(turn, rules)
        or notes.on_budget(turn, rules, now)
        or (None if turn.last_step else show_inputs(state, rules))
        or _make_room(state, turn, rules)
        or _receipt(state, turn, rules, route)
    )


def _repeats(turn: Turn) -> int:
    return max(Counter(turn.failed_cells).values()) if turn.failed_cells else 0


def _note_on_conduct(turn: Turn, rules: Rules) -> Event | None:
    if turn.cut_short:
        return notes.note(pb.NOTE_KIND_CUT_SHORT, rules.text("note.cut_short"))
    if _repeats(turn) >= REPEATS_BEFORE_NOTE and pb.NOTE_KIND_REPEATING not in turn.noted:
        text = rules.text("note.repeating", count=_repeats(turn))
        return notes.note(pb.NOTE_KIND_REPEATING, text)
    return None


def _make_room(state: State, turn: Turn, rules: Rules) -> Event | None:
    if state.context_tokens <= rules.room:
        return None
    if shorter := compaction.make_room(state, turn, rules):
        return shorter
    # A narrowed room is only a guess, so the provider may yet take this.
    if rules.fixed_tokens + state.context_tokens <= rules.budgets.context_tokens:
        return None
    detail = "The turn's messages do not fit in one request. Raise model.context_tokens."
    return outcomes.end_all(state, turn, FAILED, retries.TOO_LONG, detail)


def _receipt(state: State, turn: Turn, rules: Rules, route: int) -> Event:
    event = Event()
    receipt = event.model_requested
    receipt.step, receipt.route, receipt.messages = turn.steps + 1, route, len(state.context)
    receipt.fingerprint = rules.fingerprint(state.context_digest)
    receipt.estimated_tokens = rules.fixed_tokens + state.context_tokens
    return event
