"""The events that give inputs their outcomes."""

from itertools import islice

from wakeful.journal import events
from wakeful.journal.events import (
    APPROVAL_HOLD,
    FAILED,
    HELD,
    NO_REPLY,
    QUEUED,
    REPLIED,
    SPEND_HOLD,
    STOPPED_HOLD,
)
from wakeful.text import dollars
from wakeful_protos.journal.v1 import effect_pb2
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, OpenInput, StateChange, Turn
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

_CHANGES_PER_EVENT = 200
# Each input of the turn gets a copy. The journal has the whole text.
_LONGEST_UNSENT = 50_000
_CONTINUE = "Continue gives it a new turn."
_WHY_HELD = {
    effect_pb2.BASIS_HELD_IRREVERSIBLE: "This cannot be undone, so it needs your approval",
    effect_pb2.BASIS_HELD_TAINTED: (
        "This cannot be undone, and the agent has read outside content, so it needs your approval"
    ),
    effect_pb2.BASIS_HELD_UNLISTED_HOST: (
        "The agent has read outside content, and this could carry data to a host that you have "
        "not listed, so it needs your approval"
    ),
    effect_pb2.BASIS_HELD_REPEAT: "This repeats an earlier call, so it needs your approval",
    effect_pb2.BASIS_HELD_REVIEW: "The agent may not make this change to its behavior alone",
}


def change(
    item: OpenInput, state: events.State, reason: str = "", detail: str = "", unsent: str = ""
) -> StateChange:
    return StateChange(
        input_id=item.admitted.input_id,
        attempt=item.admitted.attempt,
        state=state,
        reason=reason,
        detail=detail,
        retryable=state in (FAILED, NO_REPLY),
        unsent=unsent if len(unsent) <= _LONGEST_UNSENT else unsent[:_LONGEST_UNSENT] + "…",
    )


def obstacle(state: State, rules: Rules) -> tuple[str, str] | None:
    """The reason and detail with which every input is held, if no turn may run."""
    if state.standing.stopped:
        return STOPPED_HOLD, "The session is stopped. This runs when the session is resumed."
    if rules.setup.hold_reason:
        return rules.setup.hold_reason, rules.setup.hold_detail
    return None


def hold_queued(state: State, reason: str, detail: str) -> Event:
    items = islice(state.queued.values(), _CHANGES_PER_EVENT)
    changes = [change(item, HELD, reason, detail) for item in items]
    return Event(inputs_held=pb.InputsHeld(), changes=changes)


def lift_hold(state: State, reason: str) -> Event:
    items = islice(state.held[reason].values(), _CHANGES_PER_EVENT)
    return Event(holds_lifted=pb.HoldsLifted(), changes=[change(item, QUEUED) for item in items])


def finish(state: State, turn: Turn) -> Event:
    """The model has ended the turn itself."""
    if turn.ending == pb.ENDING_WAIT and not (turn.prose and pb.NOTE_KIND_REMINDER in turn.noted):
        reason, detail = "waited", "The agent chose to wait, and sent nothing."
    elif turn.prose:
        reason, detail = "silent", "The model wrote plain text and never sent it."
    else:
        reason, detail = "silent", "The model ended its turn and sent nothing."
    return _ended(
        [
            change(item, REPLIED, unsent=turn.prose)
            if item.answered
            else change(item, NO_REPLY, reason, detail, turn.prose)
            for item in state.running.values()
        ]
    )


def end_all(state: State, turn: Turn, outcome: events.State, reason: str, detail: str) -> Event:
    items = state.running.values()
    return _ended([change(item, outcome, reason, detail, turn.prose) for item in items])


def hold_for_effect(state: State, turn: Turn) -> Event:
    summary = turn.holding.proposal.summary
    detail = f"{turn.hold_cause} It is not known whether this happened: {summary}"
    if turn.hold_reason == APPROVAL_HOLD:
        detail = f"{_WHY_HELD[turn.holding.basis]}: {summary}"
    event = end_all(state, turn, HELD, turn.hold_reason, detail)
    for held, item in zip(event.changes, state.running.values(), strict=True):
        if item.HasField("decided"):
            # It carries the operator's word on another call, which the next turn acts on.
            held.CopyFrom(change(item, QUEUED))
        else:
            held.effect.CopyFrom(turn.holding)
    return event


def requeue(state: State) -> Event:
    return _ended([change(item, QUEUED) for item in state.running.values()])


def crash_loop(state: State) -> Event:
    """With no turn, it is starting one that crashes, so the first input takes the blame."""
    items = state.running.values() if state.turn is not None else islice(state.queued.values(), 1)
    detail = f"Wakeful crashed {state.standing.crashes} times while it worked on this."
    return _ended([change(item, FAILED, "crash_loop", detail) for item in items])


def spent_budget(turn: Turn, rules: Rules, now: int) -> tuple[str, str] | None:
    """The reason and detail for a budget that leaves only the step to report in."""
    budgets = rules.budgets
    if turn.tokens >= budgets.tokens:
        return SPEND_HOLD, f"The turn used its {budgets.tokens:,} tokens (turns.max_tokens)."
    # No request may pass this cap, so the last quarter is kept for the report.
    if turn.cost_micro_usd * 4 > budgets.micro_usd * 3 > 0:
        used = f"{dollars(turn.cost_micro_usd)} of its {dollars(budgets.micro_usd)}"
        return SPEND_HOLD, f"The turn used {used} (spend.turn_usd)."
    if now - turn.start_micros >= budgets.seconds * 10**6:
        return "time_budget", f"The turn used its {budgets.seconds:,} s (turns.max_seconds)."
    if turn.steps >= budgets.steps - 1:
        return "step_budget", f"The turn used its {budgets.steps:,} steps (turns.max_steps)."
    return None


def out_of_budget(state: State, turn: Turn, rules: Rules, now: int) -> Event:
    # The budget may have been raised since the model was told.
    reason, detail = spent_budget(turn, rules, now) or ("step_budget", "The turn's budget ran out.")
    return end_all(state, turn, HELD, reason, f"{detail} {_CONTINUE}")


def _ended(changes: list[StateChange]) -> Event:
    return Event(turn_ended=pb.TurnEnded(), changes=changes)
