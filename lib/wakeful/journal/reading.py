"""Reads from the journal. Concurrent reads of one kind share a query."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import starmap
from typing import Any, NamedTuple

from wakeful.batching import Batcher
from wakeful.database import Database
from wakeful.errors import InvalidError, NotFoundError
from wakeful.journal import queries
from wakeful.journal.events import STATES, decode
from wakeful.text import first_line
from wakeful_protos.journal.v1.effect_pb2 import Effect
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.input_pb2 import Attempt, Input, Session, Speech
from wakeful_protos.journal.v1.message_pb2 import Setup

_SQL = queries("reading")

MAX_PAGE = 1000
MAX_SEQ = 2**31 - 1
# A page ends once it is this large, which keeps it under gRPC clients' default limit of 4 MiB.
_PAGE_BYTES = 1 << 20
_RECENT_EVENTS = 20_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class EventPage(NamedTuple):
    events: list[Event]
    last_seq: int
    # Zero if the session is gone.
    epoch: int
    deleted: bool
    # The release that was active at that moment.
    release_id: str | None


@dataclass(frozen=True, slots=True)
class StoredSession:
    id: int
    session: Session


def no_such_input(input_id: str) -> NotFoundError:
    return NotFoundError(f"There is no input {first_line(input_id, 80)!r}.")


def no_such_session(name: str) -> NotFoundError:
    return NotFoundError(f"There is no session {name!r}.")


class Reader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._inputs = Batcher(self._load_inputs)
        self._pages = Batcher(self._load_pages)

    async def input(self, input_id: str) -> Input:
        found = await self._inputs(input_id) if input_id.isalnum() else None
        if found is None:
            raise no_such_input(input_id)
        return found

    async def _load_inputs(self, ids: list[str]) -> list[Input | None]:
        rows = await self._database.fetch(_SQL.inputs_by_id, ids)
        found = {row["id"]: input_from_row(row) for row in rows}
        return [found.get(input_id) for input_id in ids]

    async def inputs(
        self, session_id: int, token: str, most: int, *, newest_first: bool
    ) -> tuple[list[Input], str]:
        """A page, and the token for the next."""
        query, start = (_SQL.inputs_before, MAX_SEQ) if newest_first else (_SQL.inputs_after, 0)
        (start,) = parse_token(token, MAX_SEQ) if token else (start,)
        rows = await self._database.fetch(query, session_id, start, most, _PAGE_BYTES)
        page = within_page(rows)
        ((first, last),) = await self._database.fetch(_SQL.input_range, session_id)
        more = page and page[-1].seq != (first if newest_first else last)
        return page, str(page[-1].seq) if more else ""

    async def events(self, session_id: int, after_seq: int, most: int = MAX_PAGE) -> EventPage:
        return await self._pages((session_id, after_seq, most))

    async def _load_pages(self, wanted: list[tuple[int, int, int]]) -> list[EventPage]:
        columns = zip(*wanted, strict=True)
        rows = await self._database.fetch(_SQL.event_pages, *columns, _PAGE_BYTES)
        return [
            EventPage(list(starmap(decode, events)), last_seq or 0, epoch or 0, not name, release)
            for name, last_seq, epoch, release, events in rows
        ]

    async def events_between(
        self, session_id: int, after_seq: int, last_seq: int
    ) -> AsyncIterator[Event]:
        while after_seq < last_seq:
            page = await self.events(session_id, after_seq, min(MAX_PAGE, last_seq - after_seq))
            if not page.events:
                raise NotFoundError("The session was deleted.")
            for event in page.events:
                yield event
            after_seq = page.events[-1].seq

    async def latest(self, session_id: int, kind: str, most: int) -> list[Event]:
        """The recent events of one kind, newest first."""
        rows = await self._database.fetch(_SQL.latest, session_id, kind, most, _RECENT_EVENTS)
        return [decode(*row) for row in rows]

    async def fold_start(self, session_id: int, seq: int = MAX_SEQ) -> int:
        """The cursor just before the last checkpoint up to `seq`, or the journal's start."""
        rows = await self._database.fetch(_SQL.checkpoint, session_id, seq)
        return rows[0]["seq"] - 1 if rows else 0

    async def setup(self, setup_id: str) -> Setup:
        ((body,),) = await self._database.fetch(_SQL.setup, setup_id)
        return Setup.FromString(body)

    async def find_session(self, name: str) -> StoredSession | None:
        rows = await self._database.fetch(_SQL.session, name)
        return StoredSession(rows[0]["id"], _session(rows[0])) if rows else None

    async def session(self, name: str) -> StoredSession:
        if found := await self.find_session(name):
            return found
        raise no_such_session(name)

    async def session_exists(self, session_id: int) -> bool:
        """True for a deleted session too, until its workspace is gone."""
        return bool(await self._database.fetch(_SQL.session_exists, session_id))

    async def sessions(self, token: str, most: int) -> tuple[list[Session], str]:
        micros, before_id = parse_token(token, 10**17, 10**17) if token else (10**17, 0)
        before = _EPOCH + micros * _MICROSECOND
        rows = await self._database.fetch(_SQL.sessions_before, before, before_id, most + 1)
        page = [_session(row) for row in rows[:most]]
        if len(rows) <= most:
            return page, ""
        last = rows[most - 1]
        return page, f"{(last['updated_at'] - _EPOCH) // _MICROSECOND}-{last['id']}"

    async def open_counts(self) -> dict[str, int]:
        """How many inputs are queued, running and held."""
        return dict(await self._database.fetch(_SQL.open_counts))


def parse_token(token: str, *highest: int) -> list[int]:
    """A page token is numbers joined by dashes."""
    try:
        numbers = [int(part) for part in token.split("-")]
        if all(number <= most for number, most in zip(numbers, highest, strict=True)):
            return numbers
    except ValueError:
        pass
    raise InvalidError("The page token is not one that this method gave out.")


def within_page(rows: Sequence[Any]) -> list[Input]:
    """The query bounds only the inputs' own text; speech counts too."""
    page: list[Input] = []
    size = 0
    for row in rows:
        if size >= _PAGE_BYTES:
            break
        page.append(input_from_row(row))
        size += page[-1].ByteSize()
    return page


def input_from_row(row: Any) -> Input:
    event = Event.FromString(row["payload"])
    admitted = event.input_admitted
    attempts = [_attempt(*attempt[:-2]) for attempt in row["attempts"]]
    latest, decided = attempts[-1], row["attempts"][0]["attention"]
    return Input(
        id=row["id"],
        session=row["session"],
        request_id=row["request_id"],
        seq=row["seq"],
        text=admitted.text,
        source=admitted.source,
        sender=admitted.sender,
        admit_time=event.time,
        trace_id=admitted.traceparent[3:35],
        state=latest.state,
        reason=latest.reason,
        detail=latest.detail,
        retryable=latest.retryable,
        unsent=latest.unsent,
        speech=latest.speech,
        attempts=attempts,
        origin=admitted.origin if admitted.HasField("origin") else None,
        attention=Event.FromString(decided).attention_decided.attention if decided else None,
        flag=row["flag"],
        files=[attachment.file for attachment in admitted.attachments],
        effect=Effect.FromString(held_for) if (held_for := row["attempts"][-1]["effect"]) else None,
    )


def _attempt(
    number: int,
    state: str,
    reason: str,
    detail: bytes,
    retryable: bool,
    unsent: bytes,
    changed_seq: int,
    speech: list[tuple[int, bytes]],
) -> Attempt:
    spoken = [(seq, Event.FromString(payload)) for seq, payload in speech]
    return Attempt(
        number=number,
        state=STATES[state],
        reason=reason,
        detail=detail.decode(),
        retryable=retryable,
        unsent=unsent.decode(),
        changed_seq=changed_seq,
        speech=[
            Speech(seq=seq, text=event.spoke.text, time=event.time, files=event.spoke.files)
            for seq, event in spoken
        ],
    )


def _session(row: Any) -> Session:
    return Session(
        name=row["name"],
        private=row["private"],
        stopped=row["stopped"],
        last_seq=row["last_seq"],
        update_time=row["updated_at"],
        open_inputs=row["open_inputs"],
        workspace=row["workspace"],
        taint=row["taint"],
        title=row["title"],
    )
