"""One input's events, without reading the journal between its attempts."""

from wakeful.database import Database
from wakeful.journal.events import RUNNING
from wakeful.journal.reading import MAX_SEQ, Reader, no_such_input, parse_token
from wakeful_gateway.console import SQL
from wakeful_protos.gateway.v1.operator_pb2 import ListInputEventsResponse

_PAGE = 500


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
        reply = ListInputEventsResponse()
        if ahead := [span for span in spans if span["last"] > seq]:
            session_id, first, last = ahead[0]
            seq = max(seq, first - 1)
            page = await self._reader.events(session_id, seq, min(_PAGE, last - seq))
            for event in page.events:
                states = [change.state for change in event.changes if change.input_id == input_id]
                if states or running:
                    reply.events.append(event)
                seq, running = event.seq, int(states[-1] == RUNNING) if states else running
            reply.more = seq < ahead[-1]["last"]
        reply.resume_token = f"{seq}-{running}"
        return reply
