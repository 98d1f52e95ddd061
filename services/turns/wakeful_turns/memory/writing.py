"""Notes and imported records, and the changes that can be made to any entry."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from wakeful import limits
from wakeful.database import Database, Queryable
from wakeful.errors import InvalidError, NotFoundError, OverloadedError
from wakeful.memory import RECORDS_PER_CALL, check_record
from wakeful.text import Redactor, first_line, visible
from wakeful_protos.turns.v1.memory_pb2 import (
    MEMORY_KIND_NOTE,
    ImportMemoryResponse,
    MemoryEntry,
    MemoryRecord,
)
from wakeful_turns.memory import queries
from wakeful_turns.memory.entries import Entries, clean_seq
from wakeful_turns.memory.terms import as_literal, entry_terms
from wakeful_turns.memory.vectors import Vectors

_SQL = queries("entries")

MOST_NOTES = 10_000
_IMPORTED = "import"


def check_note(text: str) -> str:
    if not text.strip():
        raise InvalidError("The note is empty.")
    return limits.check_note(text.strip())


@dataclass(frozen=True)
class Writer:
    database: Database
    entries: Entries
    vectors: Vectors
    redact: Redactor

    async def add_note(self, session_id: int, text: str, speaker: str, taint: str) -> MemoryEntry:
        """Gives the earlier one, if the session has this very note already."""
        text, now = self.redact(check_note(text)), datetime.now(UTC)
        async with self._adding_to(session_id) as (transaction, clean):
            alike = session_id, text.encode(), taint, clean
            ((count, row),) = await transaction.fetch(_SQL.notes_alike, *alike)
            if row is None and count >= MOST_NOTES:
                raise OverloadedError(f"A session keeps up to {MOST_NOTES:,} notes. Forget some.")
            rows = [row]
            if row is None:
                new = session_id, now, entry_terms(text, "", now), speaker, taint, text.encode()
                rows = [added for (added,) in await transaction.fetch(_SQL.add_note, *new)]
        self.vectors.note_changes(rows)
        for note in (await self.entries.load(rows)).values():
            return note
        raise NotFoundError("The session has been deleted.")

    async def edit_note(self, row: int, note: MemoryEntry, text: str) -> None:
        if note.kind != MEMORY_KIND_NOTE:
            raise InvalidError(f"Only a note can be edited, and {note.id} is none.")
        note.text = self.redact(check_note(text))
        terms = entry_terms(note.text, "", note.time.ToDatetime(UTC))
        async with self.database.transaction() as transaction:
            await transaction.fetch(_SQL.edit, row, note.text.encode(), terms)
            await transaction.fetch(_SQL.index_words)
        self.vectors.note_changes([row])

    async def confirm(self, row: int) -> None:
        await self.database.fetch(_SQL.confirm, row)

    async def forget(self, row: int, *, even_if_trusted: bool) -> bool:
        return bool(await self.database.fetch(_SQL.forget, row, even_if_trusted))

    async def add_records(
        self, session_id: int, records: Sequence[MemoryRecord], *, trusted: bool
    ) -> ImportMemoryResponse:
        """A record replaces the one that has its id. Returns once the embedder has had them."""
        if not records:
            return ImportMemoryResponse()
        columns = zip(*await asyncio.to_thread(list, map(self._row, records)), strict=True)
        async with self._adding_to(session_id) as (transaction, clean):
            taint = "" if trusted else _IMPORTED
            written = await transaction.fetch(_SQL.add_records, session_id, taint, *columns, clean)
        await self.vectors.embed_now([row for row, _ in written])
        changed = sum(bool(existed) for _, existed in written)
        return ImportMemoryResponse(
            added=len(written) - changed, changed=changed, unchanged=len(records) - len(written)
        )

    def _row(self, record: MemoryRecord) -> tuple[object, ...]:
        text, time = self.redact(record.text), record.time.ToDatetime(UTC)
        speaker = visible(first_line(self.redact(record.speaker)))
        return time, as_literal(entry_terms(text, speaker, time)), speaker, record.id, text.encode()

    @asynccontextmanager
    async def _adding_to(self, session_id: int) -> AsyncIterator[tuple[Queryable, int]]:
        async with self.database.transaction() as transaction:
            await transaction.fetch(_SQL.keep_sessions, [session_id])
            yield transaction, await clean_seq(transaction, session_id)
            await transaction.fetch(_SQL.index_words)


def check_records(records: Sequence[MemoryRecord]) -> None:
    if len(records) > RECORDS_PER_CALL:
        raise InvalidError(f"One call imports at most {RECORDS_PER_CALL} records.")
    for number, record in enumerate(records, 1):
        try:
            check_record(record)
        except InvalidError as error:
            raise InvalidError(f"Record {number}: {error}") from None
    if len({record.id for record in records}) < len(records):
        raise InvalidError("Two of the records have the same id.")
