"""The methods for releases and flags."""

from dataclasses import dataclass

from wakeful.journal.reading import Reader
from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful_gateway.admission import Admission
from wakeful_protos.admission.v1.admission_pb2 import FlagInputRequest
from wakeful_protos.gateway.v1 import operator_pb2 as api


@dataclass(frozen=True)
class BehaviorServicer:
    admission: Admission
    reader: Reader
    releases: Replicas

    async def FlagInput(
        self, request: api.FlagInputRequest, caller: Caller
    ) -> api.FlagInputResponse:
        flag = FlagInputRequest(input_id=request.input_id, flag=request.flag)
        await self.admission.call("FlagInput", flag)
        return api.FlagInputResponse(input=await self.reader.input(request.input_id))
