"""A worker's dealings with the daily budget: reserving, settling, and freeing held work."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, date, datetime
from uuid import UUID

from wakeful.database import Database
from wakeful.errors import NotFoundError, RefusedError, UnavailableError
from wakeful.journal.events import SPEND_HOLD
from wakeful.rpc.replicas import Replicas, replicas_of
from wakeful.settings import Settings
from wakeful.tasks import in_background, signalled
from wakeful_protos.admission.v1.admission_pb2 import ContinueRequest
from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.spend import SQL
from wakeful_turns.spend.amounts import daily_caps
from wakeful_turns.spend.batch import Ending
from wakeful_turns.spend.share import Share
from wakeful_turns.spend.ticket import Ticket

log = logging.getLogger("wakeful.turns")

_BATCH_SECONDS = 0.25
_HOLDS_SECONDS = 15
_RETRY_SECONDS = 1


def today() -> date:
    return datetime.now(UTC).date()


class Budget:
    def __init__(self, settings: Settings, database: Database, worker_id: UUID) -> None:
        self._settings = settings
        self._database = database
        self._worker_id = worker_id
        # A higher cap, a lower price or another model may each let held work go on.
        terms = f"{settings.spend!r} {settings.model!r}"
        self._terms = hashlib.sha256(terms.encode()).hexdigest()[:16]
        self._shares: dict[date, Share] = {}
        self._exchanging = asyncio.Lock()
        self._changed = asyncio.Event()
        self._awaited = asyncio.Event()

    def share(self) -> Share:
        """Today's. A request counts toward the day on which it was asked for."""
        if (day := today()) not in self._shares:
            caps = daily_caps(self._settings.spend)
            self._shares[day] = Share(day, self._worker_id, caps, self._terms)
        return self._shares[day]

    async def reserve(self, share: Share, ticket: Ticket) -> None:
        """Raises `CapReachedError`. Otherwise the ticket must be settled."""
        self._changed.set()
        if share.reserve_at_once(ticket):
            return
        self._awaited.set()
        try:
            await ticket.verdict
        except asyncio.CancelledError:
            share.release(ticket)
            self._changed.set()
            raise

    def settle(self, share: Share, ticket: Ticket, ending: Ending, usage: Usage) -> None:
        share.settle(ticket, ending, usage)
        self._changed.set()
        if share.waiting:
            self._awaited.set()

    async def flush(self) -> None:
        """Bring the ledger up to date with this worker."""
        async with self._exchanging:
            for day, share in list(self._shares.items()):
                if share.needs_exchange:
                    await share.exchange(self._database)
                if day < today() and share.is_idle:
                    del self._shares[day]

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        try:
            async with in_background(self._keep_exchanging(), self._keep_freeing()):
                yield
        finally:
            # Without the database, what is reserved counts as spent.
            with suppress(UnavailableError):
                await self.flush()

    async def _keep_exchanging(self) -> None:
        """At once for a request that waits, and otherwise a few times a second at most."""
        while await self._changed.wait():
            self._changed.clear()
            self._awaited.clear()
            try:
                await self.flush()
            except UnavailableError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("Spend could not be recorded")
            await signalled(self._awaited, _BATCH_SECONDS)
            if any(share.needs_exchange for share in self._shares.values()):
                self._changed.set()

    async def _keep_freeing(self) -> None:
        async with replicas_of(self._settings, "admission") as admission:
            while True:
                try:
                    await self._free_held_work(admission)
                except UnavailableError:
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                except Exception:
                    log.exception("Held work could not be continued")
                await asyncio.sleep(_HOLDS_SECONDS)

    async def _free_held_work(self, admission: Replicas) -> None:
        lapsed = await self._database.fetch(SQL.lapsed_holds, today(), self._terms, SPEND_HOLD)
        for input_id, day, terms, held in lapsed:
            if held:
                # The operator, or another replica, may have been quicker.
                with suppress(RefusedError, NotFoundError):
                    await admission.call("Continue", ContinueRequest(input_id=input_id))
            await self._database.fetch(SQL.forget_hold, input_id, day, terms)
