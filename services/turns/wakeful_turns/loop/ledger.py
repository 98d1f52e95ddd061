"""How effects and taint change the state. The ledger is the journal's own effect events."""

from collections.abc import Iterable

from wakeful.journal.events import APPROVAL_HOLD, UNKNOWN_HOLD, call_digest
from wakeful.links import DIGEST_BYTES
from wakeful.text import first_line
from wakeful_protos.journal.v1 import effect_pb2
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, OpenInput
from wakeful_protos.journal.v1.message_pb2 import ROLE_USER, Message
from wakeful_turns.context import Entry
from wakeful_turns.loop.state import IllegalEventError, State, edit

# Past this many, a source is not named. The session is no less tainted for it.
_MOST_SOURCES = 100
# Between turns. A turn keeps all that 20 links and the pages that led to them can bring.
_MOST_LINKS = 3000
_MOST_LINKS_IN_A_TURN = 40_000


def new_taint(state: State, sources: Iterable[str]) -> list[str]:
    known = state.standing.taint
    new = [source for source in dict.fromkeys(sources) if source not in known]
    return new[: max(0, _MOST_SOURCES - len(known))]


def remember_operator_links(state: State, item: OpenInput) -> None:
    if links := item.admitted.links:
        state.standing.operator_links = _latest(state.standing.operator_links + links, _MOST_LINKS)


def started(state: State, event: Event) -> None:
    turn, effect = state.running_turn(), event.effect_started.effect
    state.standing.open_effect.CopyFrom(effect)
    turn.cell_effects += 1
    if effect.proposal.effect_class == effect_pb2.EFFECT_CLASS_IRREVERSIBLE:
        turn.made.append(call_digest(effect.proposal))
    if effect.basis == effect_pb2.BASIS_APPROVAL:
        _forget(state, effect.key)
        distrust_repeats(state)
    elif effect.basis == effect_pb2.BASIS_LINK:
        for input_id in state.running:
            edit(state.running, input_id).links_followed += 1


def held(state: State, event: Event) -> None:
    turn = state.running_turn()
    turn.holding.CopyFrom(event.effect_held.effect)
    turn.hold_reason = APPROVAL_HOLD


def finished(state: State, event: Event) -> None:
    standing, result = state.standing, event.effect_finished
    effect = standing.open_effect
    if result.key != effect.key:
        raise IllegalEventError(f"event {state.seq} is the result of no open effect")
    # After a reset there is no turn, and only the ledger is left to complete.
    if (turn := state.turn) is not None:
        if result.links:
            known = standing.fetched_links + result.links
            standing.fetched_links = _latest(known, _MOST_LINKS_IN_A_TURN)
        if result.status == pb.EFFECT_STATUS_UNKNOWN:
            turn.holding.CopyFrom(effect)
            turn.hold_reason, turn.hold_cause = UNKNOWN_HOLD, first_line(result.error)
        if result.told:
            state.add(Entry(Message(role=ROLE_USER, text=result.told)))
        elif effect.proposal.effect_class != effect_pb2.EFFECT_CLASS_READ:
            status = pb.EffectStatus.Name(result.status).removeprefix("EFFECT_STATUS_").lower()
            turn.cell_deeds.append(f"{effect.proposal.summary} (outcome: {status})")
    standing.ClearField("open_effect")
    standing.effect_lost = False


def decided(state: State, event: Event) -> None:
    for inputs in state.held.values():
        for change in event.changes:
            if change.input_id in inputs:
                edit(inputs, change.input_id).decided.CopyFrom(event.effect_decided)


def awaiting_action(state: State) -> OpenInput | None:
    """The first of the turn's inputs that carries the operator's word on an effect."""
    return next((item for item in state.running.values() if item.HasField("decided")), None)


def verdict_told(state: State) -> None:
    if item := awaiting_action(state):
        _forget(state, item.decided.key)


def withdraw(state: State, cancelled: OpenInput) -> None:
    """A call that a cancelled input waited on never runs, even if it is approved already."""
    undecided = cancelled.hold_reason == APPROVAL_HOLD and not cancelled.HasField("decided")
    if undecided or cancelled.decided.verdict == effect_pb2.VERDICT_APPROVED:
        _forget(state, cancelled.effect.key)


def turn_ended(state: State) -> None:
    distrust_repeats(state)
    if len(links := state.standing.fetched_links) > _MOST_LINKS * DIGEST_BYTES:
        state.standing.fetched_links = _latest(links, _MOST_LINKS)


def distrust_repeats(state: State) -> None:
    """The model may have lost track of the turn's calls, so no grant releases one again."""
    if state.turn is not None and state.turn.made:
        for input_id in state.running:
            item = edit(state.running, input_id)
            item.made[:] = dict.fromkeys([*item.made, *state.turn.made])
        state.turn.ClearField("made")


def _forget(state: State, key: str) -> None:
    """On every input that was held for it, so that it is acted on once."""
    for inputs in state.groups():
        for input_id, item in inputs.items():
            if key and key in (item.effect.key, item.decided.key):
                changed = edit(inputs, input_id)
                changed.ClearField("effect")
                changed.ClearField("decided")


def _latest(digests: bytes, most: int) -> bytes:
    """Each once, where it last stood."""
    newest_first = (
        digests[end - DIGEST_BYTES : end] for end in range(len(digests), 0, -DIGEST_BYTES)
    )
    return b"".join(reversed(list(dict.fromkeys(newest_first))[:most]))
