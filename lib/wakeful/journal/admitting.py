"""Writes on the operator's behalf: new inputs, decisions about them, and forks."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wakeful import limits
from wakeful.database import Database, Queryable
from wakeful.errors import ConflictError, OverloadedError
from wakeful.journal import queries
from wakeful.journal.events import QUEUED, STATE_NAMES, STATES, State, as_row, now_micros, stamp
from wakeful.journal.reading import no_such_input, no_such_session
from wakeful_protos.journal.v1.event_pb2 import Event, InputAdmitted, StateChange

_SQL = queries("admitting")


class NewInput(NamedTuple):
    session: str
    # Decides what the session is, if this input creates it.
    private: bool
    id: str
    request_id: str
    content_hash: bytes
    size: int
    event: Event


def new_input_id() -> str:
    return secrets.token_hex(10)


def admission_event(admitted: InputAdmitted) -> Event:
    queued = StateChange(input_id=admitted.input_id, attempt=admitted.attempt, state=QUEUED)
    return Event(input_admitted=admitted, changes=[queued])


class Admitted(NamedTuple):
    verdict: Literal["admitted", "repeated", "conflict", "full"]
    input_id: str


async def admit(database: Queryable, inputs: Sequence[NewInput]) -> list[Admitted]:
    """One statement and one commit for the whole batch."""
    now = now_micros()
    rows = [(*new[:-1], as_row(stamp(new.event, now))) for new in inputs]
    bounds = limits.MAX_OPEN_INPUTS, limits.MAX_OPEN_BYTES
    return [Admitted(*row) for row in await database.fetch(_SQL.admit, rows, *bounds)]


@dataclass(frozen=True)
class LatestAttempt:
    number: int
    state: State
    reason: str
    # Meaningful once it has ended.
    ran_cell: bool
    admitted: InputAdmitted


@dataclass(frozen=True)
class LockedSession:
    """A session that nobody else can write to until the transaction ends."""

    _transaction: Queryable
    id: int
    stopped: bool

    async def latest_attempt(self, input_id: str) -> LatestAttempt:
        for row in await self._transaction.fetch(_SQL.latest_attempt, input_id):
            number, state, reason, payload, ran_cell = row
            admitted = Event.FromString(payload).input_admitted
            return LatestAttempt(number, STATES[state], reason, ran_cell, admitted)
        raise no_such_input(input_id)

    async def attempts(self, state: State, reason: str = "") -> list[tuple[str, int]]:
        """The input id and number of each open attempt in this state, oldest first."""
        name = STATE_NAMES[state]
        return await self._transaction.fetch(_SQL.attempts_in_state, self.id, name, reason)

    async def append(self, event: Event) -> None:
        await self._transaction.fetch(_SQL.append, self.id, as_row(stamp(event, now_micros())))
        match event.WhichOneof("body"):
            case "input_admitted":
                await self._transaction.fetch(_SQL.count_attempt, event.input_admitted.input_id)
            case "session_stopped" | "session_resumed" as kind:
                await self._transaction.fetch(_SQL.set_stopped, self.id, kind == "session_stopped")

    async def delete(self) -> None:
        await self._transaction.fetch(_SQL.delete, self.id)


async def create_fork(
    database: Database, name: str, private: bool, inputs: Sequence[NewInput], forked: Event
) -> None:
    """A session that begins with these inputs and this event, all or nothing."""
    async with database.transaction() as transaction:
        rows = await transaction.fetch(_SQL.create_session, name, private)
        if not rows:
            raise ConflictError(f"There is already a session {name!r}.")
        if any(admitted.verdict != "admitted" for admitted in await admit(transaction, inputs)):
            raise OverloadedError("The session has too many open inputs at that point to fork.")
        await LockedSession(transaction, rows[0]["id"], stopped=False).append(forked)


@asynccontextmanager
async def locked_session(database: Database, name: str) -> AsyncIterator[LockedSession]:
    async with database.transaction() as transaction:
        rows = await transaction.fetch(_SQL.lock_session, name)
        if not rows:
            raise no_such_session(name)
        yield LockedSession(transaction, *rows[0])


@asynccontextmanager
async def locked_session_of(database: Database, input_id: str) -> AsyncIterator[LockedSession]:
    async with database.transaction() as transaction:
        rows = input_id.isalnum() and await transaction.fetch(_SQL.lock_session_of_input, input_id)
        if not rows:
            raise no_such_input(input_id)
        yield LockedSession(transaction, *rows[0])
