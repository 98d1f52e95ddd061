"""The methods of the gate, and those that try a release on what has happened."""

from dataclasses import dataclass

from wakeful.errors import InvalidError
from wakeful.limits import check_note
from wakeful.rpc.methods import Caller
from wakeful.text import Redactor
from wakeful_protos.releases.v1 import releases_pb2 as api
from wakeful_protos.releases.v1.gate_pb2 import HookTrial
from wakeful_releases.gate import Gate
from wakeful_releases.kernels import Kernels, needing_sandbox
from wakeful_releases.past import past_decisions
from wakeful_releases.recorded import Recorded
from wakeful_releases.store import Store
from wakeful_releases.trying import MAX_CELLS, MAX_INPUTS, try_cell, try_hook


@dataclass(frozen=True)
class GateServicer:
    gate: Gate
    redact: Redactor

    async def Judge(self, request: api.JudgeRequest, caller: Caller) -> api.JudgeResponse:
        return await self.gate.judge(request)

    async def Activate(self, request: api.ActivateRequest, caller: Caller) -> api.ActivateResponse:
        summary = self.redact(check_note(request.summary))
        activation = await self.gate.activate(
            request.judgement_id, request.release_id, summary, approved=request.approved
        )
        return api.ActivateResponse(activation=activation)


@dataclass(frozen=True)
class TrialsServicer:
    store: Store
    recorded: Recorded
    kernels: Kernels

    async def ListDecisions(
        self, request: api.ListDecisionsRequest, caller: Caller
    ) -> api.ListDecisionsResponse:
        most = min(max(request.most, 1), MAX_INPUTS)
        decisions = await past_decisions(self.store, self.recorded, most)
        return api.ListDecisionsResponse(decisions=decisions)

    async def TryHook(self, request: api.TryHookRequest, caller: Caller) -> api.TryHookResponse:
        if len(request.input_ids) > MAX_INPUTS:
            raise InvalidError(f"At most {MAX_INPUTS} inputs can be tried at once.")
        release = await self.store.release(request.release_id)
        inputs = await self.recorded.inputs(request.input_ids)
        with needing_sandbox("The hook"):
            decisions = await try_hook(self.kernels, release, [one.event for one in inputs])
        pairs = zip(inputs, decisions, strict=True)
        return api.TryHookResponse(
            trials=[HookTrial(input_id=one.id, decision=decision) for one, decision in pairs]
        )

    async def TrySkills(
        self, request: api.TrySkillsRequest, caller: Caller
    ) -> api.TrySkillsResponse:
        if len(request.cells) > MAX_CELLS:
            raise InvalidError(f"At most {MAX_CELLS} cells can be tried at once.")
        release = await self.store.release(request.release_id)
        cells = await self.recorded.cells(request.cells)
        with needing_sandbox("The cells"):
            trials = [await try_cell(self.kernels, release, cell) for cell in cells]
        return api.TrySkillsResponse(trials=trials)
