"""One event that counts toward a case."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Self

from wakeful.behavior.symptoms import cells_traceback
from wakeful_protos.journal.v1.attention_pb2 import (
    HEED_AMBIENT,
    HEED_DIRECTED,
    HEED_IGNORE,
    Attention,
)
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.releases.v1.gate_pb2 import CellId

_RIGHT = {
    "decision": (HEED_DIRECTED, HEED_AMBIENT, HEED_IGNORE),
    "wake": (HEED_DIRECTED, HEED_AMBIENT),
    "directed": (HEED_DIRECTED,),
    "ignore": (HEED_IGNORE,),
}
_LONGEST_DETAIL = 4200


@dataclass(frozen=True)
class Failure:
    session_id: int
    session: str
    seq: int
    time: datetime
    # Failures of a session that share this count as one.
    occasion: int
    input_id: str = ""
    # Set if the release's code failed.
    release_id: str = ""
    # For an attention decision, what would have been right: a key of `_RIGHT`.
    expected: str = ""
    taint: list[str] = field(default_factory=list)

    @classmethod
    def from_row(cls, row: Any) -> Self:
        return cls(**{each.name: row[each.name] for each in fields(cls)})

    @property
    def in_skill(self) -> bool:
        return bool(self.release_id) and not self.expected

    @property
    def cell(self) -> CellId:
        return CellId(session=self.session, seq=self.seq)


def is_right(decision: Attention, expected: str) -> bool:
    return not decision.HasField("fault") and decision.heed in _RIGHT[expected]


def detail_of(event: Event) -> str:
    """The traceback or cause in a failure's event. It may quote anybody."""
    attention, output = event.attention_decided.attention, event.cell_finished.text
    causes = [change.detail for change in event.changes]
    if event.HasField("cell_finished"):
        causes = [cells_traceback(output) or output.rpartition("\n")[2]]
    return (attention.fault.detail or next(iter(causes), ""))[:_LONGEST_DETAIL]
