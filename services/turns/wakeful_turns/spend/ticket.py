"""One request's claim on the budget."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.spend.amounts import Amount
from wakeful_turns.spend.prices import Tariff


class Line(NamedTuple):
    session_id: int
    model: str
    purpose: str


@dataclass(eq=False, slots=True)
class Ticket:
    line: Line
    halved: bool
    input_ids: Sequence[str]
    tariff: Tariff | None
    input_tokens: int
    # How low the limit on its answer may go, and what it is.
    least_output: int
    output_tokens: int
    # The most that it should use.
    bound: Amount = field(init=False)
    reserved: Amount | None = None
    verdict: asyncio.Future[None] = field(init=False)

    def __post_init__(self) -> None:
        self.bound = self._bound(self.output_tokens)

    def shrink(self) -> bool:
        """Halve the limit on its answer, unless that is as low as it may go."""
        if self.output_tokens == self.least_output:
            return False
        self.output_tokens = max(self.least_output, self.output_tokens // 2)
        self.bound = self._bound(self.output_tokens)
        return True

    def is_overrun(self, usage: Usage) -> bool:
        """Whether it used more than the least that a request like it may reserve."""
        return usage.output_tokens > self.least_output or (
            usage.input_tokens + usage.output_tokens > self.input_tokens + self.least_output
        )

    def _bound(self, output: int) -> Amount:
        sent, cost = self.input_tokens, 0
        if self.tariff:
            cost = self.tariff(
                Usage(input_tokens=sent, cache_write_tokens=sent, output_tokens=output)
            )
        return Amount.of(cost, sent + output, halved=self.halved)
