"""Writes on the operator's behalf: new inputs, decisions about them, and forks."""

import secrets
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wakeful import limits
from wakeful.database import Database, Queryable
from wakeful.errors import ConflictError, OverloadedError
from wakeful.journal import queries
from wakeful.journal.events import QUEUED, STATES, State, as_row, call_digest, now_micros, stamp
from wakeful.journal.files import copy_files
from wakeful.journal.reading import StoredSession, no_such_input, no_such_session
from wakeful_protos.journal.v1.effect_pb2 import EFFECT_CLASS_IRREVERSIBLE, Effect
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
    title: str = ""
    # It comes from an outsider, so a private session refuses it.
    shared_only: bool = False

    def as_row(self, now: int) -> tuple[object, ...]:
        """As a `new_input` in SQL."""
        identity = self.session, self.private, self.id, self.request_id, self.content_hash
        return *identity, self.size, self.title, self.shared_only, as_row(stamp(self.event, now))


def new_input_id() -> str:
    return secrets.token_hex(10)


def admission_event(admitted: InputAdmitted) -> Event:
    queued = StateChange(input_id=admitted.input_id, attempt=admitted.attempt, state=QUEUED)
    return Event(input_admitted=admitted, changes=[queued])


class Admitted(NamedTuple):
    verdict: Literal["admitted", "repeated", "conflict", "private", "full"]
    input_id: str


async def admit(
    database: Queryable, inputs: Sequence[NewInput], most_open: int = limits.MAX_OPEN_INPUTS
) -> list[Admitted]:
    """One statement and one commit for the whole batch."""
    now = now_micros()
    rows = [new.as_row(now) for new in inputs]
    bounds = most_open, limits.MAX_OPEN_BYTES
    return [Admitted(*row) for row in await database.fetch(_SQL.admit, rows, *bounds)]


async def calls_made(database: Queryable, session_id: int, first: int, last: int) -> list[str]:
    """The digests of the irreversible calls that began between these two events."""
    rows = await database.fetch(_SQL.effects_started, session_id, first, last)
    proposals = (Event.FromString(payload).effect_started.effect.proposal for (payload,) in rows)
    made = (call_digest(one) for one in proposals if one.effect_class == EFFECT_CLASS_IRREVERSIBLE)
    return list(dict.fromkeys(made))


@dataclass(frozen=True)
class LatestAttempt:
    number: int
    state: State
    reason: str
    # What it is held for, if anything.
    effect: Effect
    admitted_seq: int
    changed_seq: int
    admitted: InputAdmitted
    # Whether the input has had an attention decision.
    attended: bool
    # Meaningful once it has ended.
    ran_cell: bool


@dataclass(frozen=True)
class LockedSession:
    """A session that nobody else can write to until the transaction ends."""

    _transaction: Queryable
    id: int
    stopped: bool

    async def latest_attempt(self, input_id: str) -> LatestAttempt:
        for row in await self._transaction.fetch(_SQL.latest_attempt, input_id):
            return LatestAttempt(
                number=row["number"],
                state=STATES[row["state"]],
                reason=row["reason"],
                effect=Effect.FromString(row["effect"]),
                admitted_seq=row["seq"],
                changed_seq=row["changed_seq"],
                admitted=Event.FromString(row["payload"]).input_admitted,
                attended=row["attended"],
                ran_cell=row["ran_cell"],
            )
        raise no_such_input(input_id)

    async def held(self, reason: str, *, at_seq: int | None = None) -> list[tuple[str, int]]:
        """The input id and number of each attempt so held, by any event or by one."""
        return await self._transaction.fetch(_SQL.held_attempts, self.id, reason, at_seq)

    async def begun(self) -> list[tuple[str, int]]:
        """The open attempts that a turn has had."""
        return await self._transaction.fetch(_SQL.begun_attempts, self.id)

    async def calls_made(self, attempt: LatestAttempt) -> list[str]:
        """Since its input was admitted, which may take in other inputs' calls too."""
        span = attempt.admitted_seq, attempt.changed_seq
        return await calls_made(self._transaction, self.id, *span)

    async def call_under_way(self, attempt: LatestAttempt) -> str:
        """The summary of an irreversible call that has an intent and no result yet."""
        rows = await self._transaction.fetch(_SQL.latest_effect, self.id, attempt.admitted_seq)
        proposal = Event.FromString(
            rows[0]["payload"] if rows else b""
        ).effect_started.effect.proposal
        return proposal.summary if proposal.effect_class == EFFECT_CLASS_IRREVERSIBLE else ""

    async def start_clean(self) -> str:
        """Put the workspace aside and clear the taint. Returns the new workspace."""
        ((workspace,),) = await self._transaction.fetch(_SQL.start_clean, self.id)
        return str(workspace)

    async def append(self, event: Event) -> None:
        await self._transaction.fetch(_SQL.append, self.id, as_row(stamp(event, now_micros())))
        match event.WhichOneof("body"):
            case "input_admitted":
                await self._transaction.fetch(_SQL.count_attempt, event.input_admitted.input_id)
            case "input_flagged":
                flagged = event.input_flagged
                await self._transaction.fetch(_SQL.set_flag, flagged.input_id, flagged.flag)
            case "session_stopped" | "session_resumed" as kind:
                await self._transaction.fetch(_SQL.set_stopped, self.id, kind == "session_stopped")

    async def delete(self) -> None:
        await self._transaction.fetch(_SQL.delete, self.id)


async def create_if_missing(database: Queryable, name: str) -> None:
    """A session that the operator begins with something other than an input."""
    private = limits.may_be_private(limits.check_unreserved(name))
    await database.fetch(_SQL.create_session, name, private)


async def create_fork(
    database: Database,
    name: str,
    source: StoredSession,
    inputs: Sequence[NewInput],
    forked: Event,
    files: Collection[str],
) -> None:
    """A session that begins with these inputs, this event and these of the source's files."""
    async with database.transaction() as transaction:
        rows = await transaction.fetch(_SQL.create_session, name, source.session.private)
        if not rows:
            raise ConflictError(f"There is already a session {name!r}.")
        if any(admitted.verdict != "admitted" for admitted in await admit(transaction, inputs)):
            raise OverloadedError("The session has too many open inputs at that point to fork.")
        await copy_files(transaction, source.id, rows[0]["id"], files)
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
