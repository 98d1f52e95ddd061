"""Finished requests, gathered until they are written to the ledger."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.spend.amounts import Amount
from wakeful_turns.spend.ticket import Ticket

Ending = Literal["answered", "failed", "cancelled"]


@dataclass(slots=True)
class Batch:
    amount: Amount = field(default_factory=Amount)
    _rows: list[tuple[Any, ...]] = field(default_factory=list)

    @property
    def requests(self) -> int:
        return len(self._rows)

    def add(self, ticket: Ticket, ending: Ending, usage: Usage, amount: Amount) -> None:
        self.amount = self.amount.plus(amount)
        kind = datetime.now(UTC), *ticket.line, ending, usage.estimated, usage.priced
        tokens = usage.input_tokens, usage.cached_tokens, usage.output_tokens, ticket.output_tokens
        self._rows.append((*kind, *tokens, usage.cost_micro_usd))

    def columns(self) -> list[tuple[Any, ...]]:
        """In the order of the table `spend_requests`."""
        return list(zip(*self._rows, strict=True))
