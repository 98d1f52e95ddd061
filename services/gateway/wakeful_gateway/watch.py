"""A session's events, read from the journal at the watcher's own pace, with live progress."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

from wakeful.errors import (
    InvalidError,
    NotFoundError,
    OutOfRangeError,
    UnavailableError,
    WakefulError,
)
from wakeful.journal.reading import Reader
from wakeful.rpc.peer import Peer
from wakeful.rpc.replicas import Replicas
from wakeful.tasks import cancel_all, in_background, signalled
from wakeful_gateway.hints import POLL_SECONDS, Hints
from wakeful_protos.gateway.v1.operator_pb2 import WatchResponse
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.turns.v1.turns_pb2 import FollowRequest, Progress

_FRAGMENT_BACKLOG = 1000
_FOLLOW_SECONDS = 3600
# While a session is quiet, how long a lost hint or a new replica may go unnoticed.
_QUIET_SECONDS = 5


class Cursor:
    """A place in the journal of a session that may not exist yet."""

    def __init__(self, reader: Reader, session: str, seq: int) -> None:
        if seq < 0:
            raise InvalidError("after_seq cannot be negative.")
        self.seq = seq
        self.last_seq = 0
        self._reader = reader
        self._session = session
        self._session_id: int | None = None

    async def next_page(self, most: int) -> list[Event]:
        if self._session_id is None and (found := await self._reader.find_session(self._session)):
            self._session_id = found.id
        events = []
        if self._session_id is not None:
            page = await self._reader.events(self._session_id, self.seq, most)
            if page.deleted:
                raise NotFoundError(f"Session {self._session} was deleted.")
            events, self.last_seq = page.events, page.last_seq
        if self.seq > self.last_seq:
            raise OutOfRangeError(
                f"Session {self._session} ends at event {self.last_seq}, before {self.seq}."
            )
        self.seq += len(events)
        return events


class Watches:
    def __init__(self, reader: Reader, hints: Hints, turns: Replicas) -> None:
        self._reader = reader
        self._hints = hints
        self._turns = turns

    def reading_with(self, reader: Reader) -> "Watches":
        return Watches(reader, self._hints, self._turns)

    async def watch(self, session: str, after_seq: int) -> AsyncGenerator[WatchResponse]:
        cursor = Cursor(self._reader, session, after_seq)
        fragments: deque[Progress] = deque(maxlen=_FRAGMENT_BACKLOG)
        # The latest request whose answer is already in the stream.
        answered = 0
        news_at = time.monotonic()
        with self._hints.on(session) as signal:

            def on_progress(progress: Progress) -> None:
                fragments.append(progress)
                signal.set()

            async with in_background(self._follow_all(session, on_progress)):
                while True:
                    with suppress(UnavailableError):
                        for event in await cursor.next_page(most=200):
                            if event.HasField("model_responded") or event.HasField("turn_ended"):
                                answered = event.seq
                            news_at = time.monotonic()
                            yield WatchResponse(event=event)
                        if cursor.seq < cursor.last_seq:
                            continue
                    # `after_seq` alone is no proof that the reader has allowed this session.
                    read = min(cursor.seq, cursor.last_seq)
                    while fragments and fragments[0].request_seq <= read:
                        if (progress := _joined(fragments)).request_seq > answered:
                            yield WatchResponse(progress=progress)
                    quiet = time.monotonic() - news_at > _QUIET_SECONDS
                    await signalled(signal, _QUIET_SECONDS if quiet else POLL_SECONDS)

    async def _follow_all(self, session: str, on_progress: Callable[[Progress], None]) -> None:
        """Any replica may get the session, and replicas come and go."""
        following: dict[Peer, asyncio.Task[None]] = {}
        try:
            with self._hints.on(session) as stirred:
                while True:
                    following = {peer: task for peer, task in following.items() if not task.done()}
                    for peer in set(await self._turns.listed(max_age=POLL_SECONDS)) - {*following}:
                        following[peer] = asyncio.create_task(_follow(peer, session, on_progress))
                        following[peer].add_done_callback(lambda _: stirred.set())
                    await asyncio.sleep(POLL_SECONDS)
                    if following:
                        await signalled(stirred, _QUIET_SECONDS - POLL_SECONDS)
        finally:
            await cancel_all(following.values())


async def _follow(peer: Peer, session: str, on_progress: Callable[[Progress], None]) -> None:
    with suppress(WakefulError):
        async for reply in peer.stream("Follow", FollowRequest(session=session), _FOLLOW_SECONDS):
            on_progress(reply.progress)


def _joined(fragments: deque[Progress]) -> Progress:
    """Take the first fragment, together with those that continue it."""
    first = fragments.popleft()
    texts, place = [first.text], (first.request_seq, first.kind)
    while fragments and (fragments[0].request_seq, fragments[0].kind) == place:
        texts.append(fragments.popleft().text)
    first.text = "".join(texts)
    return first
