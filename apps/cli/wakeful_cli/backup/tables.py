"""Copies the database out and in. The catalog says what there is, so no table is named here.

Rows travel in COPY's text format, which any version of Postgres reads.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.resources import files
from typing import IO, Any, TypeAlias
from zipfile import ZipFile

import asyncpg

from wakeful.database import apply_migrations, cause_of, load_queries, migrations
from wakeful.errors import RefusedError, UnavailableError
from wakeful.settings import Settings
from wakeful_cli.backup.archive import Manifest, add, chunks, table_member
from wakeful_cli.backup.report import Report

Connection: TypeAlias = "asyncpg.Connection[Any]"

SQL = load_queries(files("wakeful_cli.backup") / "backup.sql")

# Restoring applies the migrations again, and old leases would only delay the new workers.
_NOT_COPIED = ("migrations", "workers")
_CONNECT_SECONDS = 10
_SESSION_SETTINGS = {
    "application_name": "wakeful backup",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "synchronous_commit": "on",
    # So that a value's text means the same on any server.
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
}
_FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Connection]:
    """Unlike the services' connections, this leaves the schema as it is and has no time limit."""
    try:
        connection = await asyncpg.connect(
            settings.database_url, timeout=_CONNECT_SECONDS, server_settings=_SESSION_SETTINGS
        )
    except (*_FAILURES, OSError, ValueError) as error:
        raise UnavailableError(
            f"Cannot connect to the database: {cause_of(error, settings)}. Check database.url."
        ) from None
    try:
        yield connection
    except _FAILURES as error:
        raise UnavailableError(f"The database failed: {cause_of(error, settings)}.") from None
    finally:
        connection.terminate()


async def schema_version(database: Connection) -> int:
    if not await database.fetchval("SELECT to_regclass('migrations')"):
        return 0
    return int(await database.fetchval("SELECT count(*) FROM migrations"))


async def begin_snapshot(database: Connection) -> None:
    """Until it is closed, the connection sees the database as it is now."""
    tables = ", ".join(table["quoted"] for table in await database.fetch(SQL.tables))
    await database.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    # The lock holds up only a migration, whose rewriting of a table no snapshot survives.
    await database.execute(f"LOCK {tables} IN ACCESS SHARE MODE")
    await database.execute("SELECT")  # The first query is what takes the snapshot.


async def dump(database: Connection, archive: ZipFile, report: Report) -> dict[str, list[str]]:
    """Returns the columns of each table."""

    async def write(member: IO[bytes], data: bytes) -> None:
        report.advance(member.write(data))

    found = await database.fetch(SQL.tables)
    tables = {name: columns for name, _, columns in found if name not in _NOT_COPIED}
    for name, columns in tables.items():
        with add(archive, table_member(name)) as member:
            await database.copy_from_table(name, columns=columns, output=partial(write, member))
    return tables


async def load(database: Connection, archive: ZipFile, manifest: Manifest, report: Report) -> None:
    """Into the schema that the manifest names, newly built. The caller holds a transaction."""

    async def rows(table: str) -> AsyncIterator[bytes]:
        for chunk in chunks(archive, table_member(table), report):
            yield chunk

    found = await database.fetch(SQL.tables)
    tables = {name: quoted for name, quoted, _ in found if name in manifest.tables}
    for name in sorted(manifest.tables.keys() - tables.keys()):
        report.left_out(f"the table {name}", "it is not Wakeful's")
    # The rows already hold all that the triggers did, and may refer to each other in any order.
    checks = await database.fetch(SQL.checks, list(tables.values()))
    for check in checks:
        await database.execute(check["lift"])
    for name, quoted in tables.items():
        await database.execute(f"TRUNCATE {quoted}")  # A migration may have put rows in it.
        await database.copy_to_table(name, columns=manifest.tables[name], source=rows(name))
        await database.execute(f"ANALYZE {quoted}")
    for check in checks:
        await database.execute(check["put_back"])
    await database.executemany(SQL.set_sequence, manifest.sequences.items())


async def rebuild_schema(database: Connection, version: int) -> None:
    """Replace Wakeful's schema, if there is one. The caller holds a transaction."""
    if present := await schema_version(database):
        await _drop_schema(database, present)
    await _migrate(database, version)


async def _drop_schema(database: Connection, version: int) -> None:
    """Only if all of it is Wakeful's: that is, if the migrations make all of it again."""
    dropped = await _objects(database)
    # Tables go first, since an identity's sequence cannot be dropped without its table.
    for kind, identity in sorted(dropped, key=lambda found: found[0] != "table"):
        await database.execute(f"DROP {kind} IF EXISTS {identity} CASCADE")
    await database.execute("SAVEPOINT dropped")
    await _migrate(database, version)
    if foreign := dropped - await _objects(database):
        kind, identity = min(foreign)
        raise RefusedError(
            f"The database holds the {kind} {identity}, which this Wakeful did not make. "
            "Restore into an empty database."
        )
    await database.execute("ROLLBACK TO dropped")


async def _objects(database: Connection) -> set[tuple[str, str]]:
    return {(kind, identity) for kind, identity in await database.fetch(SQL.objects)}


async def _migrate(database: Connection, version: int) -> None:
    await database.execute("CREATE TABLE migrations (name text PRIMARY KEY)")
    await apply_migrations(database, migrations()[:version])
