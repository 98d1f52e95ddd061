"""How much is queued in the whole installation, and so how much more a session may add."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files

from opentelemetry.metrics import Meter, Observation

from wakeful import limits
from wakeful.database import Database, load_queries
from wakeful.errors import OverloadedError, UnavailableError
from wakeful.telemetry import is_exported

_SQL = load_queries(files(__package__) / "backlog.sql")

# Once the queue is half full, the rest of it is kept for sessions with fewer open inputs.
OPEN_UNDER_PRESSURE = 10
_FRESH_SECONDS = 1
_LONGEST_HINT_SECONDS = 30


class Backlog:
    """Counted at most once a second, and only while there is a reason to."""

    def __init__(self, database: Database, most: int, meter: Meter) -> None:
        self._database = database
        self._most = most
        self._exported = is_exported(meter)
        self._queued = 0
        self._age = 0.0
        self._counted = -math.inf

        def gauge(name: str, unit: str, read: Callable[[], float]) -> None:
            meter.create_observable_gauge(name, [lambda _: [Observation(read())]], unit)

        gauge("wakeful.queue.inputs", "{input}", lambda: self._queued)
        gauge("wakeful.queue.age", "s", lambda: self._age)

    async def allowance(self) -> int:
        """How many open inputs a session may have now."""
        await self._count()
        if self._queued >= self._most:
            return 0
        return OPEN_UNDER_PRESSURE if self._queued * 2 >= self._most else limits.MAX_OPEN_INPUTS

    def grow(self, admitted: int) -> None:
        """So that a burst between two counts cannot pass the limit."""
        self._queued += admitted

    def refusal(self, session: str, allowance: int) -> OverloadedError:
        if allowance == limits.MAX_OPEN_INPUTS:
            cause = (
                f"Session {session} has reached its limit of {allowance:,} open inputs or "
                f"{limits.MAX_OPEN_BYTES >> 20} MiB."
            )
        else:
            share = f", and session {session} has its share of them" if allowance else ""
            cause = f"Wakeful has {self._queued:,} inputs queued (turns.max_queued){share}."
        # The longer the queue has stood, the less a quick return can achieve.
        seconds = min(1 + int(self._age / 10), _LONGEST_HINT_SECONDS)
        return OverloadedError(f"{cause} Send this again in {seconds} s.", seconds)

    async def keep_counting(self) -> None:
        while self._exported:
            with suppress(UnavailableError):
                await self._count()
            await asyncio.sleep(_FRESH_SECONDS)

    async def _count(self) -> None:
        if time.monotonic() - self._counted >= _FRESH_SECONDS:
            self._counted = time.monotonic()
            ((self._queued, self._age),) = await self._database.fetch(_SQL.queued)
