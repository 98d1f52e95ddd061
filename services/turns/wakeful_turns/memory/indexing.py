"""Makes what is said findable, in batches and off the path of any turn."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from wakeful.database import Database
from wakeful.errors import UnavailableError
from wakeful.journal.events import kind_of
from wakeful.journal.following import Follower, Stretch
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.attention import RELAYED, speaker
from wakeful_turns.memory import queries
from wakeful_turns.memory.entries import said
from wakeful_turns.memory.terms import entry_terms
from wakeful_turns.memory.vectors import Vectors
from wakeful_turns.memory.writing import as_literal

_SQL = queries("entries")

AGENT = "agent"
_KINDS = ("input_admitted", "spoke", "relayed", "session_reset")
# A search catches up by itself, so this only sets the size of a batch.
_PAUSE_SECONDS = 2
_CATCH_UP_SECONDS = 5


class Message(NamedTuple):
    session_id: int
    time: datetime
    seq: int
    terms: str
    speaker: str
    taint: str


class Indexer:
    def __init__(self, database: Database, vectors: Vectors) -> None:
        self._database = database
        self._vectors = vectors
        self._follower = Follower(database, "memory", _KINDS)
        self._busy = asyncio.Lock()

    async def keep_up(self) -> None:
        while True:
            with suppress(UnavailableError):
                while await self._index_next():
                    pass
            await asyncio.sleep(_PAUSE_SECONDS)

    async def catch_up(self) -> None:
        """Index all that has been said. A great backlog is left to `keep_up`."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while await self._index_next() and time.monotonic() < deadline:
            pass

    async def _index_next(self) -> bool:
        """Returns whether there may be more."""
        async with self._busy:
            stretches = await self._follower.read()
            if not stretches:
                return False
            # A megabyte of text would hold up every turn.
            messages = await asyncio.to_thread(_messages, stretches)
            taken = await self._store(stretches, messages)
            # Another replica may have read less far than this one.
            return self._follower.behind or taken < len(stretches)

    async def _store(self, stretches: Sequence[Stretch], messages: Sequence[Message]) -> int:
        rows = []
        async with self._database.transaction() as transaction:
            taken = await self._follower.advance(transaction, stretches)
            sessions = {one.session_id for one in taken}
            await transaction.fetch(_SQL.keep_sessions, sessions)
            if new := [one for one in messages if one.session_id in sessions]:
                rows = await transaction.fetch(_SQL.add_messages, *zip(*new, strict=True))
            for one in taken:
                for event in one.events:
                    if event.session_reset.workspace:
                        await transaction.fetch(_SQL.set_reset, one.session_id, event.seq)
        self._vectors.note_changes([row for (row,) in rows])
        return len(taken)


def _messages(stretches: Sequence[Stretch]) -> list[Message]:
    return [
        _message(one.session_id, event)
        for one in stretches
        for event in one.events
        # A retry says the same again.
        if said(event) and event.input_admitted.attempt <= 1
    ]


def _message(session_id: int, event: Event) -> Message:
    admitted, when = event.input_admitted, event.time.ToDatetime(UTC)
    match kind_of(event):
        case "input_admitted":
            who = speaker(admitted.source, admitted.origin.author)
            taint = admitted.taint or next(iter(admitted.carried_taint), "")
        case "spoke":
            who, taint = AGENT, event.spoke.taint
        case _:
            who, taint = AGENT, RELAYED
    terms = entry_terms(said(event), admitted.origin.author, when)
    return Message(session_id, when, event.seq, as_literal(terms), who, taint)
