"""The method for spend, whose ledger is the turns service's."""

from dataclasses import dataclass

from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.turns.v1.turns_pb2 import ReportSpendRequest


@dataclass(frozen=True)
class SpendServicer:
    turns: Replicas

    async def GetSpend(self, request: api.GetSpendRequest, caller: Caller) -> api.GetSpendResponse:
        asked = ReportSpendRequest(days=request.days, requests=request.requests)
        reply = await self.turns.call("ReportSpend", asked)
        return api.GetSpendResponse(spend=reply.report)
