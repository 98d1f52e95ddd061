"""`draft`, `check` and `activate`."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful.behavior import short_id
from wakeful.errors import NotFoundError, WakefulError
from wakeful.limits import is_repair_session
from wakeful.rpc.replicas import Replicas
from wakeful.sandbox import CallRefused
from wakeful.text import Redactor, well_formed
from wakeful_protos.journal.v1.review_pb2 import Review, ReviewedFile
from wakeful_protos.maintenance.v1.maintenance_pb2 import GetRepairRequest
from wakeful_protos.releases.v1 import releases_pb2 as api
from wakeful_protos.releases.v1.gate_pb2 import Judgement
from wakeful_turns.tools.behavior import drafts
from wakeful_turns.tools.behavior.declarations import ACTIVATE, CHECK, DRAFT, Activate
from wakeful_turns.tools.declaring import Done, Permit, Plan, Scope, Tool, ToolError, planned

_JUDGE_SECONDS = 600
# In characters. The operator must be able to read it, and the journal holds it.
_LONGEST_DIFF = 200_000
_TAINTED = "This session has read outside content."


@dataclass(frozen=True)
class Changing:
    releases: Replicas
    maintenance: Replicas
    redact: Redactor

    def tools(self) -> list[Tool]:
        plan_draft = planned("write", "Copy the active release to a draft")
        return [
            DRAFT.tool(plan_draft, self._draft, private=True),
            CHECK.tool(planned("read", "Check the draft"), self._check, private=True),
            ACTIVATE.tool(self._plan_activation, self._activate, private=True),
        ]

    async def furnish(self, workspace: Path) -> None:
        """If this fails, `behavior.draft` will say why."""
        if not drafts.exists(workspace):
            with suppress(WakefulError, CallRefused):
                await self._write_draft(workspace)

    async def _write_draft(self, workspace: Path) -> Path:
        active = await self.releases.call("GetRelease", api.GetReleaseRequest())
        return await asyncio.to_thread(drafts.write, workspace, active.release, active.epoch)

    async def _draft(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        return Done(str(await self._write_draft(scope.workspace)))

    async def _check(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        judged = await self._judge(scope, keep=False)
        return Done(_told(judged.judgement, tainted=bool(scope.state.standing.taint)))

    async def _plan_activation(self, scope: Scope, arguments: Activate) -> Plan:
        judged = await self._judge(scope, keep=True)
        verdict, summary = judged.judgement, well_formed(arguments.summary)
        if verdict.refusals:
            raise ToolError(_told(verdict, tainted=False))
        if sum(len(each.diff) for each in judged.diffs) > _LONGEST_DIFF:
            raise ToolError(f"The diff is over the limit of {_LONGEST_DIFF:,} characters.")
        review = Review(
            reservations=verdict.reservations,
            proof=verdict.proof,
            findings=verdict.findings,
            files=[ReviewedFile(path=d.path, diff=self.redact(d.diff)) for d in judged.diffs],
        )
        stored = {"judgement_id": verdict.id, "release_id": verdict.release_id, "summary": summary}
        line = f"Activate release {short_id(verdict.release_id)}: {summary}"
        return Plan("write", line, stored, review=review)

    async def _activate(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        request = api.ActivateRequest(**arguments, approved=permit.approved)
        activation = (await self.releases.call("Activate", request)).activation
        told = f"Release {short_id(activation.release_id)} is now live in every session."
        return Done(told, activated=activation.release_id)

    async def _judge(self, scope: Scope, *, keep: bool) -> api.JudgeResponse:
        draft, base = await asyncio.to_thread(drafts.read, scope.workspace)
        request = api.JudgeRequest(
            files=draft.files, base_epoch=base.epoch, session=scope.session, private=True, keep=keep
        )
        if is_repair_session(scope.session):
            with suppress(NotFoundError):
                asked = GetRepairRequest(session=scope.session)
                repair = await self.maintenance.call("GetRepair", asked)
                request.evidence.CopyFrom(repair.evidence)
                request.private = repair.quotes_private
        judged: api.JudgeResponse = await self.releases.call("Judge", request, _JUDGE_SECONDS)
        return judged


def _told(verdict: Judgement, *, tainted: bool) -> str:
    reservations = [*verdict.reservations, *[_TAINTED] * tainted]
    if verdict.refusals:
        lines = ["Refused.", *_points(verdict.refusals)]
        lines += ["It would also need the operator's approval:"] * bool(reservations)
    elif reservations:
        lines = ["Passed. `behavior.activate` will ask for the operator's approval:"]
    else:
        lines = ["Passed. `behavior.activate` will make it live."]
    lines += _points(reservations)
    lines += [f"Proven by {', '.join(verdict.proof)}."] * bool(verdict.proof)
    return "\n".join([*lines, *verdict.findings])


def _points(sentences: Iterable[str]) -> list[str]:
    return [f"- {sentence}" for sentence in sentences]
