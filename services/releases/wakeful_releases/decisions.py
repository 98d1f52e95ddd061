"""Turns what a kernel reports about a hook, which is untrusted, into a decision or a fault."""

from wakeful.behavior.symptoms import NONSENSE, RAISED
from wakeful.text import first_line
from wakeful_protos.journal.v1 import attention_pb2 as pb
from wakeful_protos.journal.v1.attention_pb2 import Attention, HookFault

_LONGEST_DETAIL = 4200
_LONGEST_TYPE_NAME = 100
_HEEDS = {
    ("wake", "directed"): pb.HEED_DIRECTED,
    ("wake", "ambient"): pb.HEED_AMBIENT,
    ("ignore", "directed"): pb.HEED_IGNORE,
    ("ignore", "ambient"): pb.HEED_IGNORE,
}


def decision_of(outcome: object) -> Attention:
    match outcome:
        case {"decision": [str(action), str(priority), str(reason)]}:
            if heed := _HEEDS.get((action, priority)):
                return Attention(heed=heed, reason=first_line(reason))
            return fault(
                NONSENSE,
                f"The hook chose to {action[:40]!r} as {priority[:40]!r}. An action is 'wake' or "
                "'ignore', and a priority 'directed' or 'ambient'.",
            )
        case {"raised": str(name), "traceback": str(text)}:
            return fault(RAISED, text, name)
        case {"returned": str(shown)}:
            return fault(NONSENSE, f"The hook returned {first_line(shown)}, which is no decision.")
    return fault(NONSENSE, "The hook's process reported something that is no decision.")


def fault(kind: str, detail: str, error_type: str = "") -> Attention:
    return Attention(
        fault=HookFault(
            kind=kind, error_type=error_type[:_LONGEST_TYPE_NAME], detail=detail[:_LONGEST_DETAIL]
        )
    )
