"""Reads stored entries, for a reader who may have only some of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from wakeful.database import Database, Queryable
from wakeful.errors import InvalidError, NotFoundError
from wakeful.memory import own_id, row_of
from wakeful.text import first_line
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.turns.v1.memory_pb2 import MemoryEntry, MemoryKind
from wakeful_turns.memory import queries

_SQL = queries("entries")

# Besides each session's own shelf, which has the session's id.
TRUSTED, UNTRUSTED = -1, -2
_PAGE = 50


class View(NamedTuple):
    """What one reader may have."""

    shelves: Sequence[int]
    # Untrusted entries from before this event were put aside by a clean reset.
    clean_seq: int = 0

    @property
    def only_session(self) -> int | None:
        return self.shelves[0] if len(self.shelves) == 1 else None


EVERYTHING = View([TRUSTED, UNTRUSTED])


def _said(event: Event) -> str:
    return event.input_admitted.text or event.spoke.text or event.relayed.text


async def clean_seq(database: Queryable, session_id: int) -> int:
    return next((int(seq) for (seq,) in await database.fetch(_SQL.reset, session_id)), 0)


@dataclass(frozen=True)
class Entries:
    database: Database

    async def load(self, rows: Sequence[int], view: View = EVERYTHING) -> dict[int, MemoryEntry]:
        """In the order given, without those that are gone. All text leaves memory through here."""
        found = {row["id"]: row for row in await self.database.fetch(_SQL.load, rows, *view)}
        return {row: _entry(found[row]) for row in rows if row in found}

    async def find(self, name: str, view: View = EVERYTHING) -> tuple[int, MemoryEntry]:
        """The row and the entry that have this id."""
        asked = row_of(name), name if name.isprintable() else None
        rows = [row for (row,) in await self.database.fetch(_SQL.find, *asked, *view)]
        if len(rows) > 1:
            raise InvalidError(f"Several entries have the id {name!r}. Say which with --session.")
        for found in (await self.load(rows, view)).items():
            return found
        raise NotFoundError(f"Memory has no entry {first_line(name, 80)!r}.")

    async def notes(
        self, view: View, page_token: str, *, untrusted_only: bool
    ) -> tuple[list[MemoryEntry], str]:
        """A page of them, latest first, and the next page's token."""
        if (before := row_of(page_token) if page_token else 2**63 - 1) is None:
            raise InvalidError("The page token is not one that Wakeful gave.")
        asked = before, view.shelves, untrusted_only, _PAGE + 1
        rows = [row for (row,) in await self.database.fetch(_SQL.notes_before, *asked)]
        page = await self.load(rows[:_PAGE], view)
        return list(page.values()), own_id(rows[_PAGE - 1]) if rows[_PAGE:] else ""


def _entry(row: Any) -> MemoryEntry:
    stored = row["text"]
    return MemoryEntry(
        id=row["key"] or own_id(row["id"]),
        session=row["session"],
        kind=MemoryKind.Value(f"MEMORY_KIND_{row['kind'].upper()}"),
        speaker=row["speaker"],
        time=row["time"],
        text=_said(Event.FromString(row["payload"])) if stored is None else stored.decode(),
        taint=row["taint"],
    )
