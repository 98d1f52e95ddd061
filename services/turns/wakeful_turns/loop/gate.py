"""The one gate that every effect passes. It is pure, so a replay checks each verdict."""

from dataclasses import dataclass

from wakeful import links
from wakeful.journal.events import call_digest
from wakeful_protos.journal.v1 import effect_pb2 as fx
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.effect_pb2 import Effect, Proposal
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop import ledger
from wakeful_turns.loop.cells import acting_turn, cell_key
from wakeful_turns.loop.notes import note
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State, clone

# Which links the model chooses is a small leak, and this bounds it.
LINKS_PER_INPUT = 20

_HELD = (
    fx.BASIS_HELD_IRREVERSIBLE,
    fx.BASIS_HELD_TAINTED,
    fx.BASIS_HELD_UNLISTED_HOST,
    fx.BASIS_HELD_REPEAT,
    fx.BASIS_HELD_REVIEW,
)


@dataclass(frozen=True, slots=True)
class Approved:
    """A stored call for the host to make, with no cell."""

    effect: Effect
    # How much of its result the model may read.
    output_tokens: int
    workspace: str


def judge(state: State, rules: Rules, proposal: Proposal) -> Event:
    """The intent to make a running cell's call, or its hold."""
    turn = acting_turn(state)
    effect = Effect(
        proposal=proposal,
        key=f"{cell_key(turn)}.{turn.cell_effects}",
        taint=state.standing.taint,
        basis=_basis(state, proposal),
    )
    if effect.basis in _HELD:
        return Event(effect_held=pb.EffectHeld(effect=effect))
    return _intent(effect)


def _basis(state: State, proposal: Proposal) -> fx.Basis.ValueType:
    tainted = bool(state.standing.taint)
    if proposal.HasField("review"):
        return fx.BASIS_HELD_REVIEW if tainted or proposal.review.reservations else fx.BASIS_PROVEN
    if proposal.effect_class == fx.EFFECT_CLASS_IRREVERSIBLE:
        if _may_be_a_repeat(state, proposal):
            return fx.BASIS_HELD_REPEAT
        if tainted:
            return fx.BASIS_HELD_TAINTED
        return fx.BASIS_GRANT if proposal.granted else fx.BASIS_HELD_IRREVERSIBLE
    if not tainted or not proposal.destinations:
        return fx.BASIS_HARMLESS

    url = proposal.destinations[0].url if proposal.bare and len(proposal.destinations) == 1 else ""
    if url and links.holds(state.standing.operator_links, url):
        return fx.BASIS_OPERATOR_URL
    if all(destination.listed for destination in proposal.destinations):
        return fx.BASIS_LISTED_HOST
    may_follow = any(item.links_followed < LINKS_PER_INPUT for item in state.running.values())
    # A stranger's link must not act with the operator's credential.
    if (
        url
        and may_follow
        and not proposal.destinations[0].has_credential
        and links.holds(state.standing.fetched_links, url)
    ):
        return fx.BASIS_LINK
    return fx.BASIS_HELD_UNLISTED_HOST


def _may_be_a_repeat(state: State, proposal: Proposal) -> bool:
    digest = call_digest(proposal)
    # In any state, since an approved call waits in the queue before it is made.
    waiting = (
        one for inputs in state.groups() for one in inputs.values() if one.HasField("effect")
    )
    asked = any(call_digest(item.effect.proposal) == digest for item in waiting)
    return asked or any(digest in item.made for item in state.running.values())


def _intent(effect: Effect) -> Event:
    """Taint comes with the intent, as a crash could leave what it read in the workspace."""
    sources = filter(None, [*effect.taint, effect.proposal.reads])
    return Event(effect_started=pb.EffectStarted(effect=effect), taint=sources)


def act_on_verdict(state: State, rules: Rules) -> Event | None:
    """Begin the call that the operator approved, or tell the model what they said instead."""
    item = ledger.awaiting_action(state)
    if item is None:
        return None
    decided = item.decided
    if decided.verdict == fx.VERDICT_APPROVED:
        effect = clone(item.effect)
        effect.basis = fx.BASIS_APPROVAL
        return _intent(effect)
    text = rules.text(
        f"effect.{fx.Verdict.Name(decided.verdict)}",
        summary=item.effect.proposal.summary,
        note=rules.text("effect.note", note=decided.note) if decided.note else "",
    )
    return note(pb.NOTE_KIND_VERDICT, text)


def unfinished(state: State, rules: Rules) -> Event | Approved | None:
    """What an intent without a result calls for. A running cell sees to its own."""
    standing = state.standing
    if not standing.HasField("open_effect"):
        return None
    effect = standing.open_effect
    if standing.effect_lost:
        return result_of(effect, rules, error=rules.text("effect.lost"), known=False)
    if effect.basis == fx.BASIS_APPROVAL:
        return Approved(clone(effect), rules.room // 8, standing.workspace)
    return None


def result_of(effect: Effect, rules: Rules, *, error: str = "", known: bool = True) -> Event:
    """Only an irreversible call's outcome can be unknown; any other is safe to count as failed."""
    result = pb.EffectFinished(key=effect.key, status=pb.EFFECT_STATUS_DONE, error=error)
    if not known and effect.proposal.effect_class == fx.EFFECT_CLASS_IRREVERSIBLE:
        result.status = pb.EFFECT_STATUS_UNKNOWN
    elif error:
        result.status = pb.EFFECT_STATUS_FAILED
    if error and effect.basis == fx.BASIS_APPROVAL:
        template = "effect.failed" if result.status == pb.EFFECT_STATUS_FAILED else "effect.unknown"
        result.told = rules.text(template, summary=effect.proposal.summary, error=error)
    return Event(effect_finished=result)
