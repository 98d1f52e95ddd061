"""The gate that the agent's own changes pass. docs/behavior.md gives its five parts."""

import asyncio
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from wakeful.behavior import differences, release_of, short_id, validate
from wakeful.behavior.symptoms import HUNG, described
from wakeful.errors import RefusedError
from wakeful.text import first_line, visible
from wakeful_protos.releases.v1 import gate_pb2 as pb
from wakeful_protos.releases.v1.gate_pb2 import Judgement
from wakeful_protos.releases.v1.release_pb2 import Activation, CheckResult, Release
from wakeful_protos.releases.v1.releases_pb2 import HookEvent, JudgeRequest, JudgeResponse
from wakeful_releases.changes import Changes, code_digest
from wakeful_releases.checks import PROBES, Checker
from wakeful_releases.comparing import Comparison, Pair
from wakeful_releases.kernels import Kernels, needing_sandbox
from wakeful_releases.proving import Proving, prove
from wakeful_releases.recorded import Recorded
from wakeful_releases.store import Change, Store
from wakeful_releases.trying import MAX_CELLS, MAX_INPUTS, try_cell, try_hook
from wakeful_releases.verdicts import sentence

AUTHOR = "agent"
RECENT_INPUTS = 300

_MOST_ROLLED_BACK = 20
_MOST_SHOWN_FAILURES = 5
_MOST_PROOFS = 20


@dataclass(frozen=True)
class Gate:
    store: Store
    recorded: Recorded
    kernels: Kernels
    checker: Checker
    require_approval: bool

    async def judge(self, request: JudgeRequest) -> JudgeResponse:
        candidate = await asyncio.to_thread(lambda: validate(release_of(request.files)))
        in_force = await self.store.active()
        verdict = Judgement(
            release_id=candidate.id, base_epoch=request.base_epoch, session=request.session
        )
        if request.base_epoch != in_force.epoch:
            verdict.refusals.append(sentence("stale"))
            return JudgeResponse(judgement=verdict)
        active = await self.store.release(in_force.release_id)
        with needing_sandbox("The checks"):
            await self._examine(verdict, active, candidate, request)
        if verdict.refusals or not request.keep:
            return JudgeResponse(judgement=verdict)
        verdict.id = await self.store.add_judgement(verdict, candidate)
        diffs = await asyncio.to_thread(differences, active, candidate)
        return JudgeResponse(judgement=verdict, diffs=diffs)

    async def activate(
        self, judgement_id: int, release_id: str, summary: str, *, approved: bool
    ) -> Activation:
        """Safe to repeat."""
        verdict, candidate = await self.store.judgement(judgement_id, release_id)
        if verdict.reservations and not approved:
            raise RefusedError(f"Release {short_id(release_id)} needs the operator's approval.")
        if (latest := await self.store.activation()).epoch == verdict.base_epoch:
            await self.store.add(candidate)
            receipt_id = await self.store.add_receipt(verdict.receipt)
            change = Change(
                verdict.base_epoch, AUTHOR, summary, verdict.session, verdict.proof, approved
            )
            won = await self.store.activate(release_id, change, receipt_id)
            latest = won or await self.store.activation()
        if latest.release_id != release_id:
            raise RefusedError(sentence("stale"))
        return latest

    async def _examine(
        self, verdict: Judgement, active: Release, candidate: Release, request: JudgeRequest
    ) -> None:
        changes = Changes.between(active, candidate)
        if not changes.paths:
            verdict.refusals.append(sentence("same"))
            return
        reserved = list(changes.reservations(private=request.private))
        verdict.reservations.extend(reserved)
        if self.require_approval:
            verdict.reservations.append(sentence("always"))
        if await self._was_rolled_back(active, candidate):
            verdict.reservations.append(sentence("rolled_back"))
        proving = await prove(self.checker, active, candidate, changes)
        verdict.receipt.CopyFrom(proving.receipt)
        if proving.broken:
            verdict.refusals.extend(map(_failure, proving.broken[:_MOST_SHOWN_FAILURES]))
            return
        verdict.proof.extend(visible(first_line(name)) for name in proving.proof[:_MOST_PROOFS])
        # No check can prove prose, such as the soul or a SKILL.md. The operator's word stands in.
        if not proving.proof and (changes.code or not (changes.skills or reserved)):
            verdict.refusals.append(sentence("no_proof"))
        elif not proving.proof and not reserved:
            verdict.reservations.append(sentence("unproven"))
        pairs = await self._pairs(active, candidate, request.evidence, proving)
        if changes.hook and proving.proof and not _is_witnessed(proving.witnesses, pairs):
            verdict.refusals.append(sentence("no_witness"))
        await asyncio.to_thread(_compare, verdict, pairs, request.evidence, candidate, changes)
        await self._try_cells(verdict, candidate, request.evidence.cells)

    async def _was_rolled_back(self, active: Release, candidate: Release) -> bool:
        digest = await asyncio.to_thread(code_digest, candidate)
        if digest == await asyncio.to_thread(code_digest, active):
            return False
        for release_id in await self.store.rolled_back(_MOST_ROLLED_BACK):
            if digest == await asyncio.to_thread(code_digest, await self.store.release(release_id)):
                return True
        return False

    async def _pairs(
        self, active: Release, candidate: Release, evidence: pb.Evidence, proving: Proving
    ) -> list[Pair]:
        """What matters most comes first, as a hook that hangs may not reach the rest in time."""
        flagged = await self.recorded.flagged(MAX_INPUTS)
        recent = await self.recorded.recent(RECENT_INPUTS)
        real = await self.recorded.inputs([*evidence.input_ids[:MAX_INPUTS], *flagged, *recent])
        made_up = _distinct([*proving.witnesses, *PROBES, *proving.events])
        events = [*made_up, *(one.event for one in real)]
        # It is known what the active hook made of these, and each would take its whole time again.
        hung = {
            position: one.decision
            for position, one in enumerate(real, start=len(made_up))
            if one.decision.release_id == active.id and one.decision.fault.kind == HUNG
        }
        rest = [event for position, event in enumerate(events) if position not in hung]
        tried = iter(await try_hook(self.kernels, active, rest))
        before = [hung[at] if at in hung else next(tried) for at in range(len(events))]
        after = await try_hook(self.kernels, candidate, events)
        return list(map(Pair, events, before, after, [*[None] * len(made_up), *real]))

    async def _try_cells(
        self, verdict: Judgement, candidate: Release, ids: Sequence[pb.CellId]
    ) -> None:
        cells = await self.recorded.cells(ids[:MAX_CELLS])
        trials = [await try_cell(self.kernels, candidate, cell) for cell in cells]
        failures = [each.symptom for each in trials if each.outcome == pb.CELL_OUTCOME_FAILED]
        if failures:
            verdict.refusals.append(
                sentence("cells_fail", count=len(failures), symptom=described(failures[0]))
            )
        if trials:
            passed = sum(each.outcome == pb.CELL_OUTCOME_PASSED for each in trials)
            verdict.findings.append(sentence("cells_pass", count=len(trials), passed=passed))


def _compare(
    verdict: Judgement,
    pairs: Sequence[Pair],
    evidence: pb.Evidence,
    candidate: Release,
    changes: Changes,
) -> None:
    comparison = Comparison(pairs, set(evidence.input_ids), candidate, changes.contract)
    verdict.refusals.extend(comparison.refusals())
    verdict.reservations.extend(comparison.reservations())
    verdict.findings.extend(comparison.findings())


def _is_witnessed(witnesses: Sequence[HookEvent], pairs: Sequence[Pair]) -> bool:
    """A check can fail first for any reason, such as by reading the source. A decision cannot."""
    wanted = {event.SerializeToString() for event in witnesses}
    return any(pair.differs and pair.event.SerializeToString() in wanted for pair in pairs)


def _distinct(events: Sequence[HookEvent]) -> list[HookEvent]:
    return list({event.SerializeToString(): event for event in events}.values())


def _failure(result: CheckResult) -> str:
    """Checks see only the draft, so what they say can come from nowhere else."""
    return sentence("check_fails", check=result.name, detail=textwrap.indent(result.detail, "  "))
