"""Search by meaning: keeps a vector for each entry, and finds those closest to a query's."""

import asyncio
import logging
import math
from array import array
from collections.abc import Sequence
from operator import mul
from typing import Any

import asyncpg

from wakeful.database import Database, cause_of
from wakeful.errors import UnavailableError
from wakeful.settings import Settings
from wakeful.tasks import signalled
from wakeful_turns.memory import queries
from wakeful_turns.memory.entries import Entries, View
from wakeful_turns.memory.models import REST_SECONDS, Embedder, ModelError
from wakeful_turns.memory.terms import hashed

log = logging.getLogger("wakeful.turns")

SQL = queries("vectors")

_SIGNS = 512
# So many of a reader's latest entries are compared one by one. Earlier ones need pgvector.
LATEST = 10_000
_CANDIDATES = 400
_BATCH = 32
_CHECKED_AT_ONCE = 2000
# Finds what a replica left undone when it went for good.
_RECHECK_SECONDS = 3600


class Vectors:
    """Does nothing without an embedder."""

    def __init__(self, database: Database, settings: Settings, embedder: Embedder) -> None:
        self._database = database
        self._settings = settings
        self._entries = Entries(database)
        self._embedder = embedder
        self._model = hashed(embedder.name)
        self._indexed = False
        # Up to this id, each entry has had its turn. A start goes over all of them.
        self._done = 0
        self._changed = asyncio.Event()

    def note_changes(self, rows: Sequence[int]) -> None:
        if rows:
            self._done = min(self._done, min(rows) - 1)
            self._changed.set()

    async def embed_now(self, rows: Sequence[int]) -> None:
        """If the embedder fails, they are left to `keep_up`."""
        try:
            await self._embed(rows)
        except ModelError:
            self.note_changes(rows)

    async def keep_up(self) -> None:
        if not self._embedder.name:
            return
        await self._add_index()
        while True:
            try:
                while await self._embed_next():
                    pass
            except (ModelError, UnavailableError):
                await asyncio.sleep(REST_SECONDS)
            else:
                if not await signalled(self._changed, _RECHECK_SECONDS):
                    self._done = 0

    async def closest(self, view: View, query: str, size: float) -> dict[int, float]:
        """The cosines of the closest entries, best first. None if the embedder fails."""
        if not (wanted := await self._embedder.query(query)):
            return {}
        asked = self._model, _signs(wanted), *view, _CANDIDATES
        rows = await self._database.fetch(SQL.closest_of_latest, *asked, view.only_session, LATEST)
        if size > LATEST and self._indexed:
            async with self._database.transaction() as transaction:
                await transaction.fetch(SQL.look_widely, str(_CANDIDATES))
                rows += await transaction.fetch(SQL.closest_of_all, *asked)
        return await asyncio.to_thread(_cosines, wanted, dict(rows))

    async def _embed_next(self) -> bool:
        """Returns whether there may be more."""
        after = self._done
        ((last, rows),) = await self._database.fetch(
            SQL.missing, after, self._model, _CHECKED_AT_ONCE
        )
        # A change may have come in behind, which the query did not see.
        if self._changed.is_set():
            self._changed.clear()
            return True
        self._done = last or after
        try:
            await self._embed(rows or [])
        except BaseException:
            self._done = min(self._done, after)
            raise
        return last is not None

    async def _embed(self, rows: Sequence[int]) -> None:
        for start in range(0, len(rows) if self._embedder.name else 0, _BATCH):
            entries = await self._entries.load(rows[start : start + _BATCH])
            vectors = await self._embedder.entries(list(entries.values()))
            new = [
                (row, entry.text.encode(), _signs(vector), _bytes(vector))
                for (row, entry), vector in zip(entries.items(), vectors, strict=True)
                if vector
            ]
            if new:
                await self._database.fetch(SQL.store, self._model, *zip(*new, strict=True))

    async def _add_index(self) -> None:
        """On a connection of its own, since it takes minutes after a large restore."""
        connection: asyncpg.Connection[Any] | None = None
        try:
            connection = await asyncpg.connect(self._settings.database_url)
            await connection.execute(SQL.index)
            self._indexed = True
        except (asyncpg.PostgresError, asyncpg.InterfaceError, OSError) as error:
            cause = cause_of(error, self._settings)
            log.info("Only the latest %d entries are searched by meaning: %s", LATEST, cause)
        finally:
            if connection:
                connection.terminate()


def _signs(vector: Sequence[float]) -> str:
    return "".join("01"[value > 0] for value in vector[:_SIGNS]).ljust(_SIGNS, "0")


def _bytes(vector: Sequence[float]) -> bytes:
    scale = 127 / (max(map(abs, vector)) or 1)
    return array("b", (round(value * scale) for value in vector)).tobytes()


def _cosines(wanted: Sequence[float], stored: dict[int, bytes]) -> dict[int, float]:
    """But for the length of `wanted`, which is the same in all."""
    cosines = {}
    for row, data in stored.items():
        vector = array("b", data)
        cosines[row] = sum(map(mul, wanted, vector)) / (math.hypot(*vector) or 1)
    return dict(sorted(cosines.items(), key=lambda pair: -pair[1]))
