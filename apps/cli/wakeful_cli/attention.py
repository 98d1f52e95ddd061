"""An attention decision, its fault and the operator's flag, in plain words."""

from wakeful.text import first_line, visible
from wakeful_protos.journal.v1 import attention_pb2 as pb
from wakeful_protos.journal.v1.input_pb2 import Input

_HEEDS = {
    pb.HEED_DIRECTED: "wake (directed)",
    pb.HEED_AMBIENT: "wake (ambient)",
    pb.HEED_IGNORE: "ignore",
}
_FLAGS = {pb.FLAG_SHOULD_WAKE: "should wake", pb.FLAG_SHOULD_IGNORE: "should ignore"}


def decision(of: pb.Attention) -> str:
    heed = _HEEDS.get(of.heed, "")
    return " ".join([*_fault(of), f"{heed}: {visible(of.reason)}" if of.reason else heed])


def flag(value: pb.Flag.ValueType) -> str:
    return _FLAGS.get(value, "withdrawn")


def marks(of: Input) -> list[str]:
    """Its fault and its flag, if it has them."""
    return _fault(of.attention) + ([f"[{flag(of.flag)}]"] if of.flag else [])


def _fault(of: pb.Attention) -> list[str]:
    cause = first_line(visible(f"{of.fault.kind} {of.fault.error_type}".strip()), 60)
    return [f"[fault {cause}]"] if cause else []
