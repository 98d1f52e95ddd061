"""The one boundary to Postgres: connections, migrations, named queries and hints."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from types import SimpleNamespace
from typing import Any, Protocol

import asyncpg

from wakeful.errors import RefusedError, UnavailableError, WakefulError
from wakeful.settings import Settings
from wakeful.tasks import in_background
from wakeful.text import first_line

_CONNECTIONS = 6
_AT_HAND = 3
_AT_HAND_SECONDS = 10
_CONNECT_SECONDS = 5
_STATEMENT_SECONDS = 60
_MIGRATION_SECONDS = 3600
_MIGRATION_LOCK = int.from_bytes(b"wakeful")
_RECONNECT_SECONDS = 0.25
_IDENTITY = "SELECT system_identifier || '/' || current_database() FROM pg_control_system()"

_SESSION_SETTINGS = {
    "application_name": "wakeful",
    # An acknowledgement promises that the commit is on disk, whatever the server's default.
    "synchronous_commit": "on",
    "default_transaction_isolation": "read committed",
    # A frozen process must not keep a session locked.
    "idle_in_transaction_session_timeout": "10s",
    # Every query is written for an index, and its one plan must outlive a small table's growth.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "jit": "off",
}

# Errors that say nothing about the statement, so the same one may work later.
_OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.InvalidTransactionStateError,
    asyncpg.PostgresSystemError,
    # A connection can be refused for a while, as when a password is being changed.
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.ObjectNotInPrerequisiteStateError,
)


def load_queries(file: Traversable) -> SimpleNamespace:
    """The queries of an SQL file, each under the `-- name:` line before it."""
    _, *parts = re.split(r"^-- name: (\w+)\n", file.read_text(), flags=re.MULTILINE)
    return SimpleNamespace(**dict(zip(parts[::2], parts[1::2], strict=True)))


class Queryable(Protocol):
    """The database, or one transaction on it."""

    async def fetch(self, query: str, /, *arguments: object) -> list[Any]: ...


class Database:
    """Raises `UnavailableError` for an outage, after which a write may or may not be there."""

    def __init__(self, pool: "asyncpg.Pool[Any]", settings: Settings) -> None:
        self._pool = pool
        self._settings = settings
        self._waiting = 0
        # Kept between statements while nobody waits, as a release costs a task and two wake-ups.
        self._at_hand: list[asyncpg.pool.PoolConnectionProxy[Any]] = []

    async def identity(self) -> str:
        """The same by whatever URL it is reached. Empty if the server keeps that to itself."""
        with suppress(asyncpg.PostgresError):
            return str((await self.fetch(_IDENTITY))[0][0])
        return ""

    async def fetch(self, query: str, /, *arguments: object) -> list[Any]:
        try:
            connection, sound = await self._acquire(), False
            try:
                rows, sound = await connection.fetch(query, *arguments), True
                return rows
            finally:
                if sound and not self._waiting and len(self._at_hand) < _AT_HAND:
                    self._at_hand.append(connection)
                else:
                    await self._pool.release(connection)
        except _OUTAGES as error:
            raise self._outage(error) from error

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Queryable]:
        try:
            connection = await self._acquire()
            try:
                async with connection.transaction():
                    yield connection
            finally:
                await self._pool.release(connection)
        except _OUTAGES as error:
            raise self._outage(error) from error

    async def keep_releasing(self) -> None:
        """So that the pool can close a connection that has been idle for long."""
        while True:
            await asyncio.sleep(_AT_HAND_SECONDS)
            kept, self._at_hand = self._at_hand, []
            for connection in kept:
                with suppress(*_OUTAGES):
                    await self._pool.release(connection)

    async def _acquire(self) -> "asyncpg.pool.PoolConnectionProxy[Any]":
        while self._at_hand:
            # The pool has taken back one that the server closed, and it then raises.
            with suppress(asyncpg.InterfaceError):
                if not (connection := self._at_hand.pop()).is_closed():
                    return connection
        self._waiting += 1
        try:
            return await self._pool.acquire()
        finally:
            self._waiting -= 1

    async def listen(self, channel: str, on_hint: Callable[[str], None]) -> None:
        """Pass on a channel's notifications until cancelled. Some are lost in an outage."""
        await self.keep_open(lambda it: it.add_listener(channel, lambda *n: on_hint(str(n[-1]))))

    async def keep_open(
        self, begin: Callable[["asyncpg.Connection[Any]"], Awaitable[None]]
    ) -> None:
        """Keep a connection of its own until cancelled, and `begin` on each new one."""
        while True:
            with suppress(*_OUTAGES, asyncpg.PostgresError):
                await self._keep_until_lost(begin)
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _keep_until_lost(
        self, begin: Callable[["asyncpg.Connection[Any]"], Awaitable[None]]
    ) -> None:
        lost = asyncio.Event()
        connection = await asyncpg.connect(self._settings.database_url, timeout=_CONNECT_SECONDS)
        try:
            connection.add_termination_listener(lambda _: lost.set())
            await begin(connection)
            await lost.wait()
        finally:
            connection.terminate()

    def _outage(self, error: Exception) -> WakefulError:
        return UnavailableError(f"The database is unavailable: {cause_of(error, self._settings)}.")


def cause_of(error: Exception, settings: Settings) -> str:
    return settings.redact(first_line(str(error) or type(error).__name__)).rstrip(".")


async def _keep_state(connection: object) -> None:
    """Nothing here leaves state on a connection, and a reset would cost a round trip."""


@asynccontextmanager
async def connected(settings: Settings) -> AsyncIterator[Database]:
    """A database whose schema is this version's."""
    try:
        pool = await asyncpg.create_pool(
            settings.database_url,
            min_size=1,
            max_size=_CONNECTIONS,
            reset=_keep_state,
            timeout=_CONNECT_SECONDS,
            command_timeout=_STATEMENT_SECONDS,
            server_settings=_SESSION_SETTINGS,
        )
    except (*_OUTAGES, asyncpg.PostgresError, ValueError) as error:
        raise UnavailableError(
            f"Cannot connect to the database: {cause_of(error, settings)}. Check database.url."
        ) from None
    try:
        try:
            async with pool.acquire() as connection, connection.transaction():
                await _migrate(connection)
        except (*_OUTAGES, asyncpg.PostgresError) as error:
            raise RefusedError(
                f"Cannot set up the database: {cause_of(error, settings)}."
            ) from None
        database = Database(pool, settings)
        async with in_background(database.keep_releasing()):
            yield database
    finally:
        pool.terminate()


def migrations() -> list[Traversable]:
    """The numbered SQL files. The schema's version is how many have been applied."""
    return sorted((files("wakeful") / "migrations").iterdir(), key=lambda file: file.name)


async def _migrate(connection: "asyncpg.pool.PoolConnectionProxy[Any]") -> None:
    known = migrations()
    await connection.execute(
        "SELECT pg_advisory_xact_lock($1)", _MIGRATION_LOCK, timeout=_MIGRATION_SECONDS
    )
    await connection.execute("CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY)")
    applied = await connection.fetchval("SELECT count(*) FROM migrations")
    if applied > len(known):
        raise RefusedError(
            f"The database has schema {applied}, and this Wakeful knows only up to {len(known)}. "
            "Upgrade Wakeful."
        )
    await apply_migrations(connection, known[applied:])


async def apply_migrations(
    connection: "asyncpg.Connection[Any] | asyncpg.pool.PoolConnectionProxy[Any]",
    pending: list[Traversable],
) -> None:
    for file in pending:
        await connection.execute(file.read_text(), timeout=_MIGRATION_SECONDS)
        await connection.execute("INSERT INTO migrations VALUES ($1)", file.name)
