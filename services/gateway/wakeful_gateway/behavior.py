"""The methods for releases and flags."""

from dataclasses import dataclass
from typing import Any

from wakeful.client import CALL_SECONDS, LONG_CALL_SECONDS
from wakeful.journal.reading import Reader
from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful_gateway.admission import Admission
from wakeful_protos.admission.v1.admission_pb2 import FlagInputRequest
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.releases.v1 import releases_pb2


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

    async def GetRelease(
        self, request: api.GetReleaseRequest, caller: Caller
    ) -> api.GetReleaseResponse:
        ask = releases_pb2.GetReleaseRequest(release_id=request.release_id)
        reply = await self._call("GetRelease", ask)
        return api.GetReleaseResponse(release=reply.release, epoch=reply.epoch)

    async def PublishRelease(
        self, request: api.PublishReleaseRequest, caller: Caller
    ) -> api.PublishReleaseResponse:
        ask = releases_pb2.PublishRequest(
            files=request.files,
            base_epoch=request.base_epoch,
            summary=request.summary,
            author=caller.name,
        )
        reply = await self._call("Publish", ask, LONG_CALL_SECONDS)
        return api.PublishReleaseResponse(
            activation=reply.activation if reply.HasField("activation") else None,
            refusal=reply.refusal,
            receipt=reply.receipt if reply.HasField("receipt") else None,
            missed=reply.missed,
        )

    async def RollBackRelease(
        self, request: api.RollBackReleaseRequest, caller: Caller
    ) -> api.RollBackReleaseResponse:
        ask = releases_pb2.RollbackRequest(
            release_id=request.release_id,
            base_epoch=request.base_epoch,
            summary=request.summary,
            author=caller.name,
        )
        reply = await self._call("Rollback", ask)
        return api.RollBackReleaseResponse(activation=reply.activation)

    async def ListActivations(
        self, request: api.ListActivationsRequest, caller: Caller
    ) -> api.ListActivationsResponse:
        ask = releases_pb2.ListActivationsRequest(
            page_token=request.page_token, page_size=request.page_size
        )
        reply = await self._call("ListActivations", ask)
        return api.ListActivationsResponse(
            activations=reply.activations, next_page_token=reply.next_page_token
        )

    async def DiffReleases(
        self, request: api.DiffReleasesRequest, caller: Caller
    ) -> api.DiffReleasesResponse:
        ask = releases_pb2.DiffRequest(old_id=request.old_id, new_id=request.new_id)
        return api.DiffReleasesResponse(diffs=(await self._call("Diff", ask)).diffs)

    async def _call(self, method: str, request: object, seconds: int = CALL_SECONDS) -> Any:
        return await self.releases.call(method, request, seconds)
