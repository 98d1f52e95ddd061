"""A held call, as the operator must see it to judge it."""

import json

from wakeful.reviews import diff_lines
from wakeful.text import visible
from wakeful_protos.journal.v1 import effect_pb2
from wakeful_protos.journal.v1.effect_pb2 import Effect

_CLASSES = {
    effect_pb2.EFFECT_CLASS_READ: "read: it changes nothing",
    effect_pb2.EFFECT_CLASS_WRITE: "write: it changes only what can be changed back",
    effect_pb2.EFFECT_CLASS_IRREVERSIBLE: "irreversible",
}
_HOLDS = {
    effect_pb2.BASIS_HELD_IRREVERSIBLE: "It cannot be undone, and no grant covers it.",
    effect_pb2.BASIS_HELD_TAINTED: (
        "It cannot be undone, and what the session has read may have prompted it."
    ),
    effect_pb2.BASIS_HELD_UNLISTED_HOST: (
        "It could carry data from a tainted session to a host that is not listed."
    ),
    effect_pb2.BASIS_HELD_REPEAT: "The same call may already have been made for this input.",
    effect_pb2.BASIS_HELD_REVIEW: "The agent may not make this change to its behavior alone.",
}
_UNKNOWN = "It was begun, and there is no record of how it ended."


def describe(effect: Effect) -> str:
    """Nothing is cut or hidden, and no value can pose as a line of its own."""
    proposal = effect.proposal
    arguments = json.loads(proposal.arguments_json)
    hosts = (each.host + ("" if each.listed else " (not listed)") for each in proposal.destinations)
    # The arguments come first, so that long ones cannot scroll the rest away.
    rows = {
        "Arguments": [f"{_json(name)}: {_json(value)}" for name, value in arguments.items()],
        "Diff": diff_lines(proposal.review),
        "Proof": [*proposal.review.proof, *"\n".join(proposal.review.findings).splitlines()],
        "Call": [proposal.summary],
        "Tool": [proposal.tool],
        "Class": [_CLASSES[proposal.effect_class]],
        "Contacts": list(dict.fromkeys(hosts)),
        "Held": [_HOLDS.get(effect.basis, _UNKNOWN), *proposal.review.reservations],
        "Taint": list(effect.taint) or ["none"],
    }
    return "\n".join(
        f"  {'' if position else label:<9}  {visible(value)}"
        for label, values in rows.items()
        for position, value in enumerate(values)
    )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
