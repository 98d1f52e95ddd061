"""The turns service's methods on the past."""

from collections.abc import AsyncIterator

from wakeful.database import Database
from wakeful.errors import InvalidError
from wakeful.home import Home
from wakeful.journal.reading import Reader
from wakeful.rpc.methods import Caller
from wakeful_protos.turns.v1 import turns_pb2 as api
from wakeful_turns.history import past
from wakeful_turns.history.fork import fork
from wakeful_turns.history.key import signing_key
from wakeful_turns.replay.writing import TraceWriter

_LONGEST_MODEL_NAME = 200


class HistoryServicer:
    def __init__(self, database: Database, home: Home) -> None:
        self._database = database
        self._reader = Reader(database)
        self._home = home

    async def Export(
        self, request: api.ExportRequest, caller: Caller
    ) -> AsyncIterator[api.ExportResponse]:
        stored = await self._reader.session(request.session)
        writer = TraceWriter(signing_key(self._home), compact=request.compact)
        async for part in past.export(self._reader, stored, writer):
            yield api.ExportResponse(data=part)

    async def RebuildRequest(
        self, request: api.RebuildRequestRequest, caller: Caller
    ) -> api.RebuildRequestResponse:
        stored = await self._reader.session(request.session)
        body = await past.rebuild_request(self._database, stored, request.seq)
        return api.RebuildRequestResponse(body=body.decode())

    async def Fork(self, request: api.ForkRequest, caller: Caller) -> api.ForkResponse:
        model = request.model.strip()
        if len(model) > _LONGEST_MODEL_NAME or not model.isprintable():
            raise InvalidError(f"A model's name is up to {_LONGEST_MODEL_NAME} printable letters.")
        source = await self._reader.session(request.session)
        await fork(self._database, source, request.at_seq, request.new_session, model)
        return api.ForkResponse()
