"""One worker's share of one day's budget.

No request is sent until the database holds a reservation that covers it, so no kill and no other
replica can break a cap. A busy worker reserves ahead, and its requests then need no round trip.
"""

import asyncio
import time
from datetime import date
from uuid import UUID

from wakeful.database import Database, Queryable
from wakeful.notices import raise_notice
from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.spend import SQL
from wakeful_turns.spend.amounts import Amount, why_held
from wakeful_turns.spend.batch import Batch, Ending
from wakeful_turns.spend.ticket import Ticket

# A worker is busy if its requests come closer together than this.
_BUSY_SECONDS = 1


class CapReachedError(Exception):
    """Its text is for the operator."""


class Share:
    def __init__(self, day: date, worker_id: UUID, caps: Amount, terms: str) -> None:
        self.day = day
        self.waiting: list[Ticket] = []
        self._worker_id = worker_id
        self._caps = caps
        self._terms = terms
        self._overruns: dict[str, Amount] = {}
        # What the database has reserved for this worker, and how much of that is taken.
        self._granted = self._taken = Amount()
        self._open_requests = 0
        self._demand, self._last_asked = Amount(), -float("inf")
        # A sealed batch is kept until it is known to be in the ledger.
        self._batch, self._sealed = Batch(), Batch()
        self._batches, self._spent = 0, Amount()

    @property
    def needs_exchange(self) -> bool:
        unwritten = self._batch.requests or self._sealed.requests
        return bool(self.waiting or unwritten or self._granted != self._taken)

    @property
    def is_idle(self) -> bool:
        return not (self.needs_exchange or self._open_requests)

    def wanted(self, ticket: Ticket) -> Amount:
        bound = ticket.bound
        if not (overrun := self._overruns.get(ticket.line.model)):
            return bound
        # An overrun from before the model was made free says nothing of its cost now.
        micro_usd = bound.micro_usd and max(bound.micro_usd, overrun.micro_usd)
        return Amount.of(micro_usd, max(bound.tokens, overrun.tokens), halved=ticket.halved)

    def reserve_at_once(self, ticket: Ticket) -> bool:
        """Otherwise the ticket waits, and an exchange gives its verdict."""
        wanted, now = self.wanted(ticket), time.monotonic()
        if now - self._last_asked < _BUSY_SECONDS:
            self._demand = self._demand.plus(wanted)
        self._last_asked = now
        if wanted.cap_passed(self._taken, self._granted) is None:
            self._take(ticket, wanted)
            return True
        ticket.verdict = asyncio.get_running_loop().create_future()
        self.waiting.append(ticket)
        return False

    def release(self, ticket: Ticket) -> None:
        if ticket.reserved:
            self._taken = self._taken.minus(ticket.reserved)
            self._open_requests -= 1
            ticket.reserved = None

    def settle(self, ticket: Ticket, ending: Ending, usage: Usage) -> None:
        tokens = usage.input_tokens + usage.output_tokens
        used = Amount.of(usage.cost_micro_usd, tokens, halved=ticket.halved)
        if ticket.is_overrun(usage):
            self._note_overrun(ticket.line.model, used.micro_usd, used.tokens)
        self.release(ticket)
        self._taken = self._taken.plus(used)
        self._batch.add(ticket, ending, usage, used)

    async def exchange(self, database: Database) -> None:
        """Write what was spent, and reserve anew. It can be repeated after any failure."""
        if self._batch.requests and not self._sealed.requests:
            self._sealed, self._batch = self._batch, Batch()
            self._batches += 1
            self._spent = self._spent.plus(self._sealed.amount)
        async with database.transaction() as transaction:
            await transaction.fetch(SQL.lock)
            spent, elsewhere = await self._write_batch(transaction)
            await self._pool_overruns(transaction)
            granted, admitted, refused = self._divide(spent, elsewhere)
            requests = self._open_requests + self._batch.requests + len(admitted)
            share = self._batches, list(self._spent), list(granted), requests
            await transaction.fetch(SQL.store_share, self.day, self._worker_id, *share)
            for ticket, (cap, why) in refused.items():
                await self._hold(transaction, ticket, cap, why)
        self._granted, self._taken = granted, self._taken.minus(self._sealed.amount)
        self._sealed = Batch()
        for ticket in self.waiting:
            if ticket in admitted and not ticket.verdict.done():
                self._take(ticket, admitted[ticket])
                ticket.verdict.set_result(None)
            elif ticket in refused and not ticket.verdict.done():
                ticket.verdict.set_exception(CapReachedError(refused[ticket][1]))
        self.waiting = [ticket for ticket in self.waiting if not ticket.verdict.done()]

    def _take(self, ticket: Ticket, amount: Amount) -> None:
        ticket.reserved = amount
        self._taken = self._taken.plus(amount)
        self._open_requests += 1

    def _note_overrun(self, model: str, micro_usd: int, tokens: int) -> None:
        known = self._overruns.get(model, Amount())
        self._overruns[model] = Amount(max(known.micro_usd, micro_usd), max(known.tokens, tokens))

    async def _write_batch(self, transaction: Queryable) -> tuple[Amount, Amount]:
        """Returns what the day has spent, and what other living workers have reserved."""
        spent, elsewhere, written = self._spent, Amount(), 0
        for share in await transaction.fetch(SQL.shares, self.day):
            if share["worker_id"] == self._worker_id:
                written = share["batches"]
            elif share["living"]:
                spent, elsewhere = spent.plus(share["spent"]), elsewhere.plus(share["reserved"])
            else:
                spent = spent.plus(share["spent"], share["reserved"])
        if self._sealed.requests and written < self._batches:
            await transaction.fetch(SQL.add_batch, self.day, *self._sealed.columns())
        return spent, elsewhere

    async def _pool_overruns(self, transaction: Queryable) -> None:
        stored = {}
        for model, micro_usd, tokens in await transaction.fetch(SQL.overruns, self.day):
            stored[model] = Amount(micro_usd, tokens)
            self._note_overrun(model, micro_usd, tokens)
        for model, overrun in self._overruns.items() - stored.items():
            await transaction.fetch(SQL.store_overrun, self.day, model, *overrun[:2])

    def _divide(
        self, spent: Amount, elsewhere: Amount
    ) -> tuple[Amount, dict[Ticket, Amount], dict[Ticket, tuple[int, str]]]:
        """The new reservation, the tickets that it admits, and those that are refused.

        A ticket that only open requests leave no room for waits, as most use far less than
        they reserve. One that what is spent leaves no room for shrinks first.
        """
        caps, own = self._caps, self._taken.minus(self._sealed.amount)
        certain, committed = spent.plus(self._batch.amount), spent.plus(elsewhere, own)
        admitted, refused = {}, {}
        for ticket in self.waiting:
            wanted = self.wanted(ticket)
            while wanted.cap_passed(certain, caps) is not None and ticket.shrink():
                wanted = self.wanted(ticket)
            if (cap := wanted.cap_passed(certain, caps)) is not None:
                refused[ticket] = cap, why_held(cap, wanted, certain, caps)
            elif wanted.cap_passed(committed, caps) is None:
                admitted[ticket], committed = wanted, committed.plus(wanted)
        ahead = Amount()
        if len(admitted) == len(self.waiting):
            # At most an eighth of what is left, since a kill would forfeit it.
            spare = Amount(*(max(0, part // 8) for part in caps.minus(committed)))
            ahead = self._demand.plus(self._demand).at_most(spare)
        self._demand = Amount()
        # Until the commit is known, requests must fit both the old reservation and the new.
        self._granted = self._granted.at_most(self._taken.plus(ahead))
        return own.plus(ahead, *admitted.values()), admitted, refused

    async def _hold(self, transaction: Queryable, ticket: Ticket, cap: int, why: str) -> None:
        hold = self.day, self._terms, cap
        [(known,)] = await transaction.fetch(SQL.hold, ticket.input_ids, *hold)
        if not known:
            await raise_notice(transaction, f"Work is being held. {why}", subject=f"spend {hold}")
