"""Releases, receipts, judgements and activations in Postgres."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

from wakeful.batching import Batcher
from wakeful.database import Database, load_queries
from wakeful.errors import InvalidError, NotFoundError
from wakeful.journal.reading import no_such_session
from wakeful.text import first_line
from wakeful_protos.releases.v1.gate_pb2 import Judgement
from wakeful_protos.releases.v1.release_pb2 import Activation, Receipt, Release

_SQL = load_queries(files("wakeful_releases") / "queries.sql")
_ID_START = re.compile("[0-9a-f]{1,64}")
_SHORTEST_ID = 6
# Shorter than any start of an id, so that no name can be both.
_EPOCH = re.compile("[1-9][0-9]{0,4}")
LAST_EPOCH = 2**31 - 1


class Active(NamedTuple):
    epoch: int
    release_id: str


class Publication(NamedTuple):
    previous_id: str | None
    receipt_id: int | None


@dataclass(frozen=True)
class Change:
    """Who changes the active release and why, and the epoch that they take to be in force."""

    base_epoch: int
    author: str
    summary: str
    # The rest is for a change of the agent's.
    session: str = ""
    proof: Sequence[str] = ()
    approved: bool = False


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._active: Batcher[None, Active] = Batcher(self._read_active, most=10_000)

    async def active(self) -> Active:
        """Never cached, so no replica lags. Callers that wait together share one query."""
        return await self._active(None)

    async def _read_active(self, callers: list[None]) -> list[Active]:
        (row,) = await self._database.fetch(_SQL.active)
        return [Active(*row)] * len(callers)

    async def release(self, name: str) -> Release:
        """By its id, an unambiguous start of that, or an epoch in which it was active."""
        start = await self._id_at(int(name)) if _EPOCH.fullmatch(name) else name
        is_id = _ID_START.fullmatch(start)
        if is_id and len(start) < _SHORTEST_ID:
            raise InvalidError(
                f"{start} is too short. Give an epoch, or {_SHORTEST_ID} or more characters of "
                "a release's id."
            )
        rows = await self._database.fetch(_SQL.releases_starting, start) if is_id else []
        if not rows:
            raise NotFoundError(f"There is no release {first_line(start, 80)!r}.")
        if len(rows) > 1:
            raise InvalidError(f"More than one release starts with {start}. Give more of the id.")
        return Release.FromString(rows[0]["body"])

    async def _id_at(self, epoch: int) -> str:
        found = await self.activation(epoch)
        if found.epoch != epoch:
            raise NotFoundError(f"There is no epoch {epoch}. The latest is {found.epoch}.")
        return found.release_id

    async def add(self, release: Release) -> None:
        await self._database.fetch(_SQL.add_release, release.id, release.SerializeToString())

    async def add_receipt(self, receipt: Receipt) -> int:
        (row,) = await self._database.fetch(
            _SQL.add_receipt, receipt.release_id, receipt.passed, receipt.SerializeToString()
        )
        return int(row["id"])

    async def add_judgement(self, verdict: Judgement, candidate: Release) -> int:
        encoded = verdict.SerializeToString(), candidate.SerializeToString()
        rows = await self._database.fetch(_SQL.add_judgement, verdict.session, *encoded)
        if not rows:
            raise no_such_session(verdict.session)
        return int(rows[0]["id"])

    async def judgement(self, number: int, release_id: str) -> tuple[Judgement, Release]:
        for body, candidate in await self._database.fetch(_SQL.judgement, number):
            if (verdict := Judgement.FromString(body)).release_id == release_id:
                return verdict, Release.FromString(candidate)
        raise NotFoundError("The gate has not passed that candidate.")

    async def rolled_back(self, most: int) -> list[str]:
        """The latest first."""
        return [row[0] for row in await self._database.fetch(_SQL.rolled_back, most)]

    async def activate(
        self, release_id: str, change: Change, receipt_id: int | None, *, rollback: bool = False
    ) -> Activation | None:
        """None if the change's base is no longer in force."""
        won = await self._database.fetch(
            _SQL.activate,
            change.base_epoch,
            release_id,
            receipt_id,
            change.author,
            change.summary.encode(),
            rollback,
            change.session,
            list(change.proof),
            change.approved,
        )
        return await self.activation(won[0]["epoch"]) if won else None

    async def activation(self, epoch: int = LAST_EPOCH) -> Activation:
        (found,) = await self.activations(epoch, 1)
        return found

    async def activations(self, newest: int, most: int) -> list[Activation]:
        """From the epoch `newest` backwards."""
        return list(map(_activation, await self._database.fetch(_SQL.activations, newest, most)))

    async def publication(self, release_id: str) -> Publication | None:
        """None for a candidate that was never active."""
        rows = await self._database.fetch(_SQL.publication, release_id)
        return Publication(*rows[0]) if rows else None


def _activation(row: Any) -> Activation:
    return Activation(
        epoch=row["epoch"],
        release_id=row["release_id"],
        previous_id=row["previous_id"],
        author=row["author"],
        summary=row["summary"].decode(),
        rollback=row["rollback"],
        session=row["session"],
        proof=row["proof"],
        approved=row["approved"],
        time=row["created_at"],
        receipt=Receipt.FromString(row["receipt"]) if row["receipt"] else None,
    )
