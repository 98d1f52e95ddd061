"""The methods for cases."""

from dataclasses import dataclass

from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful_protos.gateway.v1 import cases_pb2 as api
from wakeful_protos.maintenance.v1 import maintenance_pb2


@dataclass(frozen=True)
class CasesServicer:
    maintenance: Replicas

    async def ListCases(
        self, request: api.ListCasesRequest, caller: Caller
    ) -> api.ListCasesResponse:
        ask = maintenance_pb2.ListCasesRequest(
            page_token=request.page_token, page_size=request.page_size
        )
        reply = await self.maintenance.call("ListCases", ask, repeatable=True)
        return api.ListCasesResponse(cases=reply.cases, next_page_token=reply.next_page_token)

    async def GetCase(self, request: api.GetCaseRequest, caller: Caller) -> api.GetCaseResponse:
        ask = maintenance_pb2.GetCaseRequest(case_id=request.case_id)
        reply = await self.maintenance.call("GetCase", ask, repeatable=True)
        return api.GetCaseResponse(timeline=reply.timeline)

    async def AnswerMissed(
        self, request: api.AnswerMissedRequest, caller: Caller
    ) -> api.AnswerMissedResponse:
        ask = maintenance_pb2.AnswerMissedRequest(case_id=request.case_id)
        reply = await self.maintenance.call("AnswerMissed", ask)
        return api.AnswerMissedResponse(input_ids=reply.input_ids)
