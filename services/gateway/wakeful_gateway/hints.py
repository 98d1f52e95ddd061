"""Wakes the calls that wait on a session. The tables are the truth, so every wait also polls."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from wakeful.database import Database, Queryable
from wakeful.journal import WATCHING
from wakeful.tasks import in_background

POLL_SECONDS = 1
_LINGER_SECONDS = 10


class Hints:
    def __init__(self) -> None:
        # By the hint that wakes them: a session's name, or `!` and the name for outcomes only.
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self._watcher_came = asyncio.Event()

    async def keep_watching(self, database: Database) -> None:
        """Ask for a hint after every commit, for as long as some call wants more than outcomes."""

        async def begin(connection: Queryable) -> None:
            await connection.fetch(WATCHING)
            self.deliver(" ".join(self._watched()))  # For what was committed until now.

        while await self._watcher_came.wait():
            async with in_background(database.keep_open(begin)):
                while self._watched():
                    await asyncio.sleep(_LINGER_SECONDS)
                self._watcher_came.clear()

    def _watched(self) -> list[str]:
        return [key for key in self._waiting if not key.startswith("!")]

    def deliver(self, hints: str) -> None:
        for key in self._waiting.keys() & {*hints.split(), *hints.replace("!", "").split()}:
            for signal in self._waiting[key]:
                signal.set()

    @contextmanager
    def on(self, session: str, *, outcomes_only: bool = False) -> Iterator[asyncio.Event]:
        key = f"!{session}" if outcomes_only else session
        signal = asyncio.Event()
        signals = self._waiting.setdefault(key, set())
        signals.add(signal)
        if not outcomes_only:
            self._watcher_came.set()
        try:
            yield signal
        finally:
            signals.remove(signal)
            if not signals:
                del self._waiting[key]
