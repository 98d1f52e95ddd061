"""Finished requests, summed until they are written to the ledger."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.spend.amounts import Amount

Ending = Literal["answered", "failed", "cancelled"]


class Line(NamedTuple):
    session_id: int
    model: str
    purpose: str


@dataclass(slots=True)
class Batch:
    amount: Amount = field(default_factory=Amount)
    requests: int = 0
    _sums: dict[Line, list[int]] = field(default_factory=dict)

    def add(self, line: Line, ending: Ending, usage: Usage, amount: Amount) -> None:
        self.amount = self.amount.plus(amount)
        self.requests += 1
        counts = [1, ending == "failed", ending == "cancelled", usage.estimated, not usage.priced]
        counts += usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.cost_micro_usd
        sums = self._sums.get(line, [0] * len(counts))
        self._sums[line] = [old + new for old, new in zip(sums, counts, strict=True)]

    def columns(self) -> list[tuple[Any, ...]]:
        """In the order of the table `spend`, after the day."""
        return list(zip(*((*line, *sums) for line, sums in self._sums.items()), strict=True))
