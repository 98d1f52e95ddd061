"""The methods for held effects and files."""

from dataclasses import dataclass

from wakeful.client import CALL_SECONDS
from wakeful.database import Database
from wakeful.errors import InvalidError
from wakeful.journal.events import APPROVAL_HOLD
from wakeful.journal.files import load_file
from wakeful.journal.reading import Reader
from wakeful.limits import session_name
from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful_gateway.admission import Admission
from wakeful_protos.admission.v1.admission_pb2 import DecideRequest
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1 import effect_pb2 as fx
from wakeful_protos.journal.v1.input_pb2 import Input
from wakeful_protos.turns.v1.turns_pb2 import ChangePermissionsRequest


@dataclass(frozen=True)
class EffectsServicer:
    admission: Admission
    database: Database
    reader: Reader
    turns: Replicas

    async def Approve(self, request: api.ApproveRequest, caller: Caller) -> api.ApproveResponse:
        held = await self.reader.input(request.input_id)
        key = request.effect_key or held.effect.key
        # First, or the turn could reach its next call before the permission is there.
        if (held.reason, held.effect.key) == (APPROVAL_HOLD, key):
            await self._permit(held.effect.proposal, request)
        return api.ApproveResponse(input=await self._decide(held.id, key, fx.VERDICT_APPROVED))

    async def Deny(self, request: api.DenyRequest, caller: Caller) -> api.DenyResponse:
        asked = request.input_id, request.effect_key, fx.VERDICT_DENIED, request.note
        return api.DenyResponse(input=await self._decide(*asked))

    async def Resolve(self, request: api.ResolveRequest, caller: Caller) -> api.ResolveResponse:
        if not request.HasField("happened"):
            raise InvalidError("Say whether the call happened: set `happened` to true or false.")
        verdict = fx.VERDICT_HAPPENED if request.happened else fx.VERDICT_DID_NOT_HAPPEN
        asked = request.input_id, request.effect_key, verdict, request.note
        return api.ResolveResponse(input=await self._decide(*asked))

    async def GetFile(self, request: api.GetFileRequest, caller: Caller) -> api.GetFileResponse:
        session = await self.reader.session(session_name(request.session))
        return api.GetFileResponse(data=await load_file(self.database, session.id, request.sha256))

    async def _decide(
        self, input_id: str, key: str, verdict: fx.Verdict.ValueType, note: str = ""
    ) -> Input:
        decision = DecideRequest(input_id=input_id, effect_key=key, verdict=verdict, note=note)
        await self.admission.call("Decide", decision)
        return await self.reader.input(input_id)

    async def _permit(self, proposal: fx.Proposal, request: api.ApproveRequest) -> None:
        unlisted = {one.host for one in proposal.destinations if one.host and not one.listed}
        add = [fx.Permission(host=host) for host in unlisted] if request.list_hosts else []
        if any("*" in permission.host for permission in add):
            raise InvalidError("A host with `*` in it would list others too, so it is not listed.")
        if request.grant_tool and proposal.HasField("review"):
            raise InvalidError("No grant can release a change of behavior. Approve this one alone.")
        add += [fx.Permission(tool=proposal.tool)] * request.grant_tool
        if add:
            change = ChangePermissionsRequest(add=add)
            await self.turns.call("ChangePermissions", change, CALL_SECONDS, repeatable=True)
