"""A worker's writes: its lease, its claims, and appends fenced by both."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from wakeful.batching import Batcher
from wakeful.database import Database
from wakeful.errors import UnavailableError
from wakeful.journal import queries
from wakeful.journal.events import as_row, encode, id_of
from wakeful.journal.reading import Reader
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import Setup

_SQL = queries("working")

CLAIMS_PER_SWEEP = 200
LONG_READ = 5000
# A journal this short is folded sooner than its last checkpoint is looked up.
_QUICKER_TO_FOLD = 20
_OUTAGE_PAUSE_SECONDS = 0.2

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class LeaseLostError(Exception):
    """The session now belongs to another worker, or was deleted."""


class Claim(NamedTuple):
    session_id: int
    # None if the session was deleted, and only its kernel and workspace are left to remove.
    name: str | None
    private: bool
    workspace: str
    archived: list[str]
    epoch: int
    last_seq: int


async def patiently(call: Callable[[*Ts], Awaitable[T]], *arguments: *Ts) -> T:
    """Wait out a database outage. A turn has nowhere else to put its work."""
    while True:
        try:
            return await call(*arguments)
        except UnavailableError:
            await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)


class Lease:
    """One worker's hold on its sessions, timed by the database's clock."""

    def __init__(self, database: Database, seconds: float) -> None:
        self.seconds = seconds
        self.reader = Reader(database)
        self.id = uuid.uuid4()
        self._place = ""
        self._database = database
        self.append = Batcher(self._append_batch)

    async def begin(self, place: str) -> None:
        """Also ends the lease of a worker that died at `place`, so a restart need not wait."""
        self._place = place
        await self._database.fetch(_SQL.bury_dead, place)
        await self.renew()

    async def renew(self) -> list[uuid.UUID]:
        """Returns the other workers that take sessions."""
        ((peers,),) = await self._database.fetch(_SQL.renew, self.id, self.seconds, self._place)
        return list(peers)

    async def leave(self) -> None:
        """No session prefers this worker any more."""
        await self._database.fetch(_SQL.leave, self.id)

    async def resign(self) -> None:
        """Let other workers claim this one's sessions at once."""
        await self._database.fetch(_SQL.resign, self.id)

    async def sweep(self, freeable: Sequence[str]) -> list[Claim]:
        """This worker's sessions that have work, counting inputs held for a `freeable` reason."""
        rows = await self._database.fetch(_SQL.sweep, self.id, freeable, CLAIMS_PER_SWEEP)
        return list(map(Claim._make, rows))

    async def strays(self, session_ids: Sequence[int]) -> list[int]:
        """Those that prefer another worker."""
        return [row[0] for row in await self._database.fetch(_SQL.strays, self.id, session_ids)]

    async def release(self, session_ids: Sequence[int]) -> None:
        await self._database.fetch(_SQL.release, self.id, session_ids)

    async def forget(self, session_id: int) -> None:
        """Remove the last trace of a deleted session."""
        await self._database.fetch(_SQL.forget, session_id)

    async def store_setup(self, setup: Setup) -> None:
        await self._database.fetch(_SQL.store_setup, id_of(setup), setup.SerializeToString())

    async def _append_batch(self, appends: list[tuple[Any, ...]]) -> list[bool]:
        made = {position for (position,) in await self._database.fetch(_SQL.append, appends)}
        return [position in made for position in range(1, len(appends) + 1)]


class ClaimedJournal:
    """One session's journal, for the worker that claimed it. Raises `LeaseLostError`."""

    def __init__(self, lease: Lease, claim: Claim) -> None:
        self._lease = lease
        self._claim = claim
        # The release that was active at the last read.
        self.release_id: str | None = None

    async def fold_start(self) -> int:
        if self._claim.last_seq <= _QUICKER_TO_FOLD:
            return 0
        return await patiently(self._lease.reader.fold_start, self._claim.session_id)

    async def read(self, after_seq: int) -> list[Event]:
        """The events after `after_seq`: all, or at least `LONG_READ` of them."""
        events: list[Event] = []
        while True:
            cursor = after_seq + len(events)
            page = await patiently(self._lease.reader.events, self._claim.session_id, cursor)
            if page.epoch != self._claim.epoch:
                raise LeaseLostError
            events += page.events
            self.release_id = page.release_id
            if after_seq + len(events) >= page.last_seq or len(events) >= LONG_READ:
                return events

    async def append(self, after_seq: int, events: Sequence[Event]) -> list[Event]:
        """Commit the events and return nothing, or return the events that got there first."""
        rows = [as_row(event) for event in events]
        append = (self._claim.session_id, self._claim.epoch, after_seq, rows)
        if await patiently(self._lease.append, append):
            return []
        found = await self.read(after_seq)
        # A try that was cut off by an outage may have committed after all.
        return [] if encode(found[0]) == encode(events[0]) else found
