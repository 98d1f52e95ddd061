"""The methods that fold a session's past, which only the turns service knows how to do."""

import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from wakeful.client import CALL_SECONDS, EXPORT_SECONDS
from wakeful.journal.reading import Reader
from wakeful.limits import check_unreserved, session_name
from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.turns.v1 import turns_pb2


@dataclass(frozen=True)
class HistoryServicer:
    reader: Reader
    turns: Replicas

    async def Export(
        self, request: api.ExportRequest, caller: Caller
    ) -> AsyncGenerator[api.ExportResponse]:
        ask = turns_pb2.ExportRequest(
            session=session_name(request.session), compact=request.compact
        )
        async with aclosing(self.turns.stream("Export", ask, EXPORT_SECONDS)) as parts:
            async for part in parts:
                yield api.ExportResponse(data=part.data)

    async def GetModelRequest(
        self, request: api.GetModelRequestRequest, caller: Caller
    ) -> api.GetModelRequestResponse:
        ask = turns_pb2.RebuildRequestRequest(
            session=session_name(request.session), seq=request.seq
        )
        reply = await self.turns.call("RebuildRequest", ask, CALL_SECONDS, repeatable=True)
        return api.GetModelRequestResponse(body=reply.body)

    async def Fork(self, request: api.ForkRequest, caller: Caller) -> api.ForkResponse:
        source = session_name(request.session)
        stem = source.replace("repair.", "repair-")[:50]
        name = session_name(request.new_session or f"{stem}-fork-{secrets.token_hex(3)}")
        check_unreserved(name)
        ask = turns_pb2.ForkRequest(
            session=source, at_seq=request.at_seq, new_session=name, model=request.model
        )
        await self.turns.call("Fork", ask, CALL_SECONDS)
        return api.ForkResponse(session=(await self.reader.session(name)).session)
