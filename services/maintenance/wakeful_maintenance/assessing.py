"""Judges each activated repair by later real runs, and ends its probation if it does harm."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from wakeful.behavior import contents
from wakeful.behavior.release import HOOKS, SKILLS
from wakeful.behavior.skills import module_of, skill_of
from wakeful.errors import RefusedError
from wakeful.journal.following import Stretch
from wakeful_maintenance import queries
from wakeful_maintenance.cases import Cases
from wakeful_maintenance.means import Means
from wakeful_maintenance.messages import messages
from wakeful_maintenance.releases import MOST_INPUTS
from wakeful_maintenance.signals import Finding, Run, runs_in
from wakeful_protos.journal.v1.event_pb2 import CELL_STATUS_OK
from wakeful_protos.maintenance.v1 import case_pb2 as pb
from wakeful_protos.releases.v1.gate_pb2 import CELL_OUTCOME_FAILED, CellId

# Each trial of the old hook starts a sandbox, so after these the messages are tried in batches.
PROMPT_TRIALS = 20

_SQL = queries("assessing")
_BETWEEN_TRIALS = timedelta(minutes=10)
_IN_CODE = (pb.CASE_KIND_HOOK, pb.CASE_KIND_SKILL)
_UNHEEDED = (pb.CASE_KIND_IGNORED, pb.CASE_KIND_DEMOTED)


async def assess(means: Means, stretches: Sequence[Stretch], findings: Sequence[Finding]) -> None:
    """Safe to repeat."""
    probation = timedelta(seconds=means.settings.probation_seconds)
    watched = await means.database.fetch(
        _SQL.watched, means.window, probation, pb.ASSESSMENT_ROLLED_BACK
    )
    failed = {(one.failure.session_id, one.failure.seq) for one in findings}
    for repair in watched:
        if repair["on_probation"] and await _rolled_back(means, repair, findings):
            continue
        if again := next((one.failure for one in findings if _recurs(repair, one)), None):
            evidence = f"The same failure came again, in session {again.session}."
            async with means.alone() as transaction:
                cases = Cases(means, transaction)
                if await judge(cases, repair["repair_id"], pb.ASSESSMENT_DID_NOT_HELP, evidence):
                    await cases.back_off(repair["case_id"])
        elif repair["verdict"] == pb.ASSESSMENT_NO_EVIDENCE_YET:
            runs = [
                (stretch, event)
                for stretch, event in runs_in(stretches)
                if (stretch.session_id, event.seq) not in failed
            ]
            evidence = await _hook_helped(means, repair, runs)
            if evidence := evidence or await _skill_helped(means, repair, runs):
                async with means.alone() as transaction:
                    cases = Cases(means, transaction)
                    await judge(cases, repair["repair_id"], pb.ASSESSMENT_HELPED, evidence)


async def judge(
    cases: Cases, repair_id: int, verdict: pb.Assessment.ValueType, evidence: str
) -> bool:
    """Returns whether that is news. No verdict replaces a graver one."""
    if changed := bool(await cases.transaction.fetch(_SQL.judge, repair_id, verdict, evidence)):
        cases.means.count(pb.Assessment.Name(verdict).removeprefix("ASSESSMENT_").lower())
    return changed


async def _rolled_back(means: Means, repair: Any, findings: Sequence[Finding]) -> bool:
    """It is, if it fails on something that its parent handles, and nothing newer is active."""
    own = [one for one in findings if one.failure.release_id == repair["release_id"]]
    if not own or (await means.releases.active()).epoch != repair["epoch"]:
        return False
    # With the operator's approval or flag behind it, a repair may mean to heed less.
    if repair["approved"] or await means.database.fetch(_SQL.any_unwanted, means.window):
        own = [one for one in own if one.pattern.kind not in _UNHEEDED]
    handled = await means.releases.handled_by(repair["parent_id"], [one.failure for one in own])
    for harm in (one for one in own if one.failure in handled):
        why = f"It failed where the release before it does not: {harm.pattern.title}."
        with suppress(RefusedError):  # Another replica, or a newer release, came first.
            await means.releases.roll_back(repair["epoch"], repair["parent_id"], why)
        return True
    return False


def _recurs(repair: Any, finding: Finding) -> bool:
    pattern, failure = finding.pattern, finding.failure
    # The repair may have rewritten the failing line, which is part of the fingerprint.
    same = pattern.fingerprint == repair["fingerprint"] or (
        pattern.kind in _IN_CODE and pattern.title == repair["title"]
    )
    if failure.release_id:
        return bool(same and failure.release_id in repair["carriers"])
    return bool(same and failure.time > repair["activated_at"])


async def _hook_helped(means: Means, repair: Any, runs: Sequence[Run]) -> str:
    """A message that the old code handles just as well shows nothing."""
    if not any(path.startswith(HOOKS) for path in repair["paths"]):
        return ""
    repair_id = repair["repair_id"]
    handled = [
        event.changes[0].input_id
        for _, event in runs
        if (attention := event.attention_decided.attention).release_id in repair["carriers"]
        and not attention.HasField("fault")
    ]
    if handled:
        await means.database.fetch(_SQL.set_aside, repair_id, handled, MOST_INPUTS)
    for (input_ids,) in await means.database.fetch(
        _SQL.take_trial, repair_id, PROMPT_TRIALS, _BETWEEN_TRIALS
    ):
        if evidence := await _outdone(means, repair, input_ids):
            return evidence
        await means.database.fetch(_SQL.tried, repair_id, input_ids)
    return ""


async def _outdone(means: Means, repair: Any, input_ids: Sequence[str]) -> str:
    real = await messages(means.database, input_ids)
    for input_id, old in (await means.releases.decisions(repair["parent_id"], list(real))).items():
        if old.HasField("fault"):
            return f"It handled input {input_id}, on which the release before it fails."
        admitted, new = real[input_id]
        # Admission may have overruled the hook on a bot's message.
        differs = old.heed != new.heed and not admitted.origin.from_bot
        if differs and repair["kind"] != pb.CASE_KIND_HOOK:
            return f"It decided input {input_id} otherwise than the release before it does."
    return ""


async def _skill_helped(means: Means, repair: Any, runs: Sequence[Run]) -> str:
    paths = [path for path in repair["paths"] if path.startswith(SKILLS)]
    passed = [
        (stretch, event.seq)
        for stretch, event in (runs if paths else [])
        if event.cell_finished.status == CELL_STATUS_OK
        and event.time.ToSeconds() >= int(repair["activated_at"].timestamp())
    ]
    if not passed:
        return ""
    before = contents(await means.releases.get(repair["parent_id"]))
    after = contents(await means.releases.get(repair["release_id"]))
    modules = {f"skills.{module_of(skill_of(path))}" for path in paths}
    if not any(path in before for path in paths):
        users = await _naming(means, passed, modules)
        return f"A cell in session {users[0].session} used it and ended well." if users else ""
    calls = {f"{name}(" for path in paths for name in _functions(path, after.get(path, b""))}
    users = await _naming(means, passed, modules | calls)
    for trial in await means.releases.cells(repair["parent_id"], users):
        if trial.outcome == CELL_OUTCOME_FAILED:
            return (
                f"It ran a cell in session {trial.cell.session} "
                "that fails with the release before it."
            )
    return ""


async def _naming(
    means: Means, cells: Sequence[tuple[Stretch, int]], words: set[str]
) -> list[CellId]:
    rows = await means.database.fetch(
        _SQL.cells_naming,
        [stretch.session_id for stretch, _ in cells],
        [seq for _, seq in cells],
        [word.encode() for word in words],
    )
    found = (cells[position - 1] for (position,) in rows)
    return [CellId(session=stretch.session, seq=seq) for stretch, seq in found]


def _functions(path: str, source: bytes) -> list[str]:
    nodes = ast.parse(source).body if path.endswith(".py") else []
    return [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
