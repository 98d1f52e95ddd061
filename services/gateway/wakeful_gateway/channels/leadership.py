"""Chooses the one gateway replica that holds a channel.

The lead is an advisory lock on a connection of its own. The journal's hints come over the same
connection, so a leader misses none and need not poll, and its writes on it stop with the lead.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import asyncpg

from wakeful.journal import EVENTS_CHANNEL, WATCHING
from wakeful.tasks import signalled

_WAIT_SECONDS = 1
# A beat and its answer must take less than `idle_session_timeout`.
_BEAT_SECONDS = 5
_ANSWER_SECONDS = 10
_SESSION_SETTINGS = {
    "application_name": "wakeful",
    "synchronous_commit": "on",
    # Frees the lock of a replica that is frozen or cut off, which by then has stood down.
    "idle_session_timeout": "20s",
}


class Lead:
    def __init__(self, connection: "asyncpg.Connection[Any]") -> None:
        self._connection = connection
        self._turn = asyncio.Lock()

    async def fetch(self, query: str, /, *arguments: object) -> list[Any]:
        """Raises if the lead has been lost."""
        async with self._turn:
            return await self._connection.fetch(query, *arguments)

    async def listen(self, on_hint: Callable[[str], None]) -> None:
        def on_notification(*notification: object) -> None:
            for hint in str(notification[-1]).split():
                on_hint(hint)

        async with self._turn:
            await self._connection.add_listener(EVENTS_CHANNEL, on_notification)
            await self._connection.execute(WATCHING)

    async def keep(self) -> None:
        """Raises once the lead is lost."""
        closed = asyncio.Event()
        self._connection.add_termination_listener(lambda _: closed.set())
        while True:
            await self.fetch("SELECT")
            await signalled(closed, _BEAT_SECONDS)


@asynccontextmanager
async def leading(
    database_url: str, channel: str, *, on_wait: Callable[[], None]
) -> AsyncIterator[Lead]:
    """Waits for as long as another replica leads."""
    connection = await asyncpg.connect(
        database_url,
        timeout=_ANSWER_SECONDS,
        command_timeout=_ANSWER_SECONDS,
        server_settings=_SESSION_SETTINGS,
    )
    try:
        take = "SELECT pg_try_advisory_lock(hashtext('wakeful channel'), hashtext($1))"
        while not await connection.fetchval(take, channel):
            on_wait()
            await asyncio.sleep(_WAIT_SECONDS)
        yield Lead(connection)
    finally:
        connection.terminate()
