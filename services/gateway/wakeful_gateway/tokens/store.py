"""The tokens, as the database has them and as this gateway last saw them."""

import hashlib
import math
import secrets
import time
from importlib.resources import files
from typing import Any

from wakeful.batching import Batcher
from wakeful.database import Database, load_queries
from wakeful.errors import ConflictError, NotFoundError, RefusedError, UnauthenticatedError
from wakeful_gateway.tokens import scope
from wakeful_protos.gateway.v1.token_pb2 import ApiToken

PREFIX = "wakeful_"
# How long a revocation can take to reach another gateway.
MAX_AGE_SECONDS = 2.0
_MOST_TOKENS = 1000
_SQL = load_queries(files("wakeful_gateway.tokens") / "queries.sql")


def digest_of(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[bytes, ApiToken] = {}
        self._loaded_at = -math.inf
        self._load = Batcher(self._load_for_all, most=10**6)

    async def find(self, digest: bytes) -> ApiToken:
        """An unknown one is looked up, so a new token works on every gateway at once."""
        if digest not in self._known or time.monotonic() - self._loaded_at > MAX_AGE_SECONDS:
            await self._load(None)
        if digest not in self._known:
            raise UnauthenticatedError("The token is wrong, or was revoked.")
        return self._known[digest]

    async def all(self) -> list[ApiToken]:
        await self._load(None)
        return list(self._known.values())

    async def create(self, asked: ApiToken) -> tuple[ApiToken, str]:
        """Returns it with its secret."""
        new, secret = scope.checked(asked), PREFIX + secrets.token_urlsafe(32)
        if len(await self.all()) >= _MOST_TOKENS:
            raise RefusedError(f"There are {_MOST_TOKENS:,} tokens already. Revoke one first.")
        fields = new.name, digest_of(secret.encode()), [*new.sessions], [*new.methods], new.trusted
        for row in await self._database.fetch(_SQL.create, *fields):
            return _from_row(row), secret
        raise ConflictError(f"There is already a token {new.name!r}. Revoke it, or rename this.")

    async def revoke(self, name: str) -> None:
        if not await self._database.fetch(_SQL.revoke, scope.check_name(name)):
            raise NotFoundError(f"There is no token {name!r}.")
        await self._load(None)

    async def _load_for_all(self, askers: list[None]) -> list[None]:
        started = time.monotonic()
        rows = await self._database.fetch(_SQL.all)
        self._known, self._loaded_at = {row["digest"]: _from_row(row) for row in rows}, started
        return askers


def _from_row(row: Any) -> ApiToken:
    return ApiToken(**{key: value for key, value in row.items() if key != "digest"})
