"""One input's events, without reading the journal between its attempts."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from wakeful.database import Database
from wakeful.journal.events import RUNNING
from wakeful.journal.reading import MAX_PAGE, MAX_SEQ, Reader, no_such_input, parse_token
from wakeful_gateway.console import PAGE_BYTES, SQL
from wakeful_protos.gateway.v1.operator_pb2 import ListInputEventsResponse
from wakeful_protos.journal.v1.event_pb2 import Event


class InputEvents:
    def __init__(self, database: Database, reader: Reader) -> None:
        self._database = database
        self._reader = reader

    async def page(self, input_id: str, token: str) -> ListInputEventsResponse:
        """The token is the last event read, and whether a turn had the input there."""
        seq, running = parse_token(token, MAX_SEQ, 1) if token else (0, 0)
        spans = await self._database.fetch(SQL.input_spans, input_id) if input_id.isalnum() else []
        if not spans:
            raise no_such_input(input_id)
        reply, read, size = ListInputEventsResponse(), 0, 0
        async with aclosing(self._events_in(spans, seq)) as events:
            async for event in events:
                states = [change.state for change in event.changes if change.input_id == input_id]
                if states or running:
                    reply.events.append(event)
                seq, running = event.seq, int(states[-1] == RUNNING) if states else running
                read, size = read + 1, size + event.ByteSize()
                if read == MAX_PAGE or size >= PAGE_BYTES:
                    break
        reply.more, reply.resume_token = seq < spans[-1]["last"], f"{seq}-{running}"
        return reply

    async def _events_in(self, spans: list[Any], after: int) -> AsyncGenerator[Event]:
        for session_id, first, last in spans:
            async for event in self._reader.events_between(session_id, max(after, first - 1), last):
                after = event.seq
                yield event
