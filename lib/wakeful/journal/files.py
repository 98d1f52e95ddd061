"""The bytes of the files that events name. They belong to a session, and go with it."""

from collections.abc import Collection, Mapping

from wakeful.database import Queryable
from wakeful.errors import NotFoundError
from wakeful.journal import queries

_SQL = queries("files")


async def store_files(database: Queryable, session: str, files: Mapping[str, bytes]) -> None:
    """`files` is by SHA-256."""
    await database.fetch(_SQL.store, session, list(files), list(files.values()))


async def load_file(database: Queryable, session_id: int, sha256: str) -> bytes:
    if sha256.isalnum() and (rows := await database.fetch(_SQL.load, session_id, sha256)):
        return bytes(rows[0]["data"])
    raise NotFoundError("The session has no such file.")


async def copy_files(
    database: Queryable, source_id: int, target_id: int, hashes: Collection[str]
) -> None:
    await database.fetch(_SQL.copy, source_id, target_id, list(hashes))
