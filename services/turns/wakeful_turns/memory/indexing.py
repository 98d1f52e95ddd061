"""Makes what is said findable, in batches and off the path of any turn."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from wakeful.database import Database
from wakeful.errors import UnavailableError
from wakeful.journal.events import kind_of, micros_of
from wakeful.journal.following import Follower, Stretch
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.attention import RELAYED, speaker
from wakeful_turns.memory import queries
from wakeful_turns.memory.terms import as_literal, entry_terms
from wakeful_turns.memory.vectors import Vectors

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
            messages, resets = await asyncio.to_thread(_news, stretches)
            taken = await self._store(stretches, messages, resets)
            # Another replica may have read less far than this one.
            return self._follower.behind or taken < len(stretches)

    async def _store(
        self, stretches: Sequence[Stretch], messages: Sequence[Message], resets: dict[int, int]
    ) -> int:
        rows = []
        async with self._database.transaction() as transaction:
            taken = await self._follower.advance(transaction, stretches)
            sessions = {one.session_id for one in taken}
            await transaction.fetch(_SQL.keep_sessions, sessions)
            if new := [one for one in messages if one.session_id in sessions]:
                rows = await transaction.fetch(_SQL.add_messages, *zip(*new, strict=True))
                await transaction.fetch(_SQL.index_words)
            for session_id in sessions & resets.keys():
                await transaction.fetch(_SQL.set_reset, session_id, resets[session_id])
        self._vectors.note_changes([row for (row,) in rows])
        return len(taken)


def _news(stretches: Sequence[Stretch]) -> tuple[list[Message], dict[int, int]]:
    """What was said, and the last clean reset of each session that had one."""
    messages, resets = [], {}
    for stretch in stretches:
        for event in stretch.events:
            if message := _message(stretch.session_id, event):
                messages.append(message)
            elif event.session_reset.workspace:
                resets[stretch.session_id] = event.seq
    return messages, resets


def _message(session_id: int, event: Event) -> Message | None:
    author, who = "", AGENT
    match kind_of(event):
        # A retry says the same again.
        case "input_admitted" if (admitted := event.input_admitted).attempt <= 1:
            text, author = admitted.text, admitted.origin.author
            who = speaker(admitted.source, author)
            taint = admitted.taint or next(iter(admitted.carried_taint), "")
        case "spoke":
            text, taint = event.spoke.text, event.spoke.taint
        case "relayed":
            text, taint = event.relayed.text, RELAYED
        case _:
            return None
    if not text:
        return None
    when = datetime.fromtimestamp(micros_of(event) / 10**6, UTC)
    terms = as_literal(entry_terms(text, author, when))
    return Message(session_id, when, event.seq, terms, who, taint)
