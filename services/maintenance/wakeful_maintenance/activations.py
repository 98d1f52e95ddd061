"""Takes note, once, of each change of the active release."""

import asyncio
from datetime import UTC

from wakeful.behavior import differences, lineage, short_id
from wakeful.behavior.release import CHECKS
from wakeful.limits import is_repair_session
from wakeful.notices import raise_notice, withdraw_notice
from wakeful.text import visible
from wakeful_maintenance import queries, wording
from wakeful_maintenance.assessing import judge
from wakeful_maintenance.cases import LEFT_ALONE, Cases
from wakeful_maintenance.failures import is_right
from wakeful_maintenance.means import Means
from wakeful_maintenance.patterns import Pattern
from wakeful_maintenance.releases import AUTHOR
from wakeful_protos.maintenance.v1 import case_pb2 as pb
from wakeful_protos.releases.v1.release_pb2 import Activation, FileDiff

_SQL = queries("assessing")
_MOST_MISSED = 100


async def catch_up(means: Means) -> None:
    ((noted,),) = await means.database.fetch(_SQL.last_noted)
    # The first is the packaged default, which changes nothing.
    for epoch in range(max(noted, 1) + 1, (await means.releases.active()).epoch + 1):
        await _note(means, await means.releases.log(epoch))


async def _note(means: Means, log: list[Activation]) -> None:
    activation = log[0]
    old_id, new_id = activation.previous_id, activation.release_id
    old, new = await means.releases.get(old_id), await means.releases.get(new_id)
    diffs = await asyncio.to_thread(differences, old, new)
    missed = await _missed(means, new_id) if activation.session else []
    async with means.alone() as transaction:
        if not await transaction.fetch(_SQL.note, activation.epoch):
            return
        cases = Cases(means, transaction)
        await transaction.fetch(_SQL.carry, old_id, new_id, _code_paths(diffs), means.window)
        await transaction.fetch(_SQL.lift_pauses, LEFT_ALONE)
        await _note_undone(cases, activation, lineage.lost(log, old_id, new_id))
        back = [change.epoch for change in lineage.lost(log, new_id, old_id)]
        await transaction.fetch(
            _SQL.restore, back, pb.ASSESSMENT_ROLLED_BACK, pb.ASSESSMENT_NO_EVIDENCE_YET
        )
        if activation.session:
            await _note_repair(cases, activation, diffs, missed)


def _code_paths(diffs: list[FileDiff]) -> list[str]:
    return [diff.path for diff in diffs if not diff.path.startswith(CHECKS)]


async def _missed(means: Means, release_id: str) -> list[str]:
    """The latest ignored failures that this release wakes for, oldest first."""
    rows = await means.database.fetch(_SQL.ignored_lately, means.window, _MOST_MISSED)
    decided = await means.releases.decisions(release_id, [input_id for (input_id,) in rows])
    return [key for key, decision in reversed(decided.items()) if is_right(decision, "wake")]


async def _note_repair(
    cases: Cases, activation: Activation, diffs: list[FileDiff], missed: list[str]
) -> None:
    transaction, session, time = cases.transaction, activation.session, activation.time
    summary = wording.one_line(activation.summary)
    rows = await transaction.fetch(_SQL.case_of_session, session)
    if rows and is_repair_session(session):
        ((case_id, title),) = rows
    else:
        title = f"A change made in session {session}"
        pattern = Pattern.of(pb.CASE_KIND_REQUEST, title, str(activation.epoch))
        case_id = await cases.find_or_open(pattern, time.ToDatetime(UTC))
    ((repair_id,),) = await transaction.fetch(
        _SQL.mark_activated, case_id, session, pb.OUTCOME_ACTIVATED, summary, time.ToDatetime(UTC)
    )
    proof = [visible(name) for name in activation.proof]
    await transaction.fetch(
        _SQL.begin,
        *(repair_id, activation.epoch, activation.release_id, activation.previous_id),
        *(time.ToDatetime(UTC), activation.approved, proof, _code_paths(diffs), missed),
        pb.ASSESSMENT_NO_EVIDENCE_YET,
    )
    await cases.close(case_id)
    text = wording.render(
        "repaired.md",
        case_id=case_id,
        title=title,
        summary=summary,
        diff="".join(diff.diff for diff in sorted(diffs, key=_checks_last)),
        proof=proof,
        release=short_id(activation.release_id),
        parent=short_id(activation.previous_id),
        missed=len(missed),
    )
    await raise_notice(transaction, text, subject=f"repair {repair_id} activated")
    cases.means.count("activated")


def _checks_last(diff: FileDiff) -> bool:
    return diff.path.startswith(CHECKS)


async def _note_undone(cases: Cases, activation: Activation, changes: list[Activation]) -> None:
    transaction, automatic = cases.transaction, activation.author == AUTHOR
    undone, active = short_id(activation.previous_id), short_id(activation.release_id)
    why = activation.summary if automatic else f"Release {active} was made active again."
    for repair_id, case_id in await transaction.fetch(
        _SQL.undone, [change.epoch for change in changes], pb.ASSESSMENT_ROLLED_BACK
    ):
        await judge(cases, repair_id, pb.ASSESSMENT_ROLLED_BACK, why)
        await withdraw_notice(transaction, f"repair {repair_id} activated")
        if activation.rollback:
            await cases.back_off(case_id)
        if automatic:
            await cases.reopen(case_id)
            text = wording.render(
                "rolled_back.md", case_id=case_id, why=why, undone=undone, active=active
            )
            await raise_notice(transaction, text, subject=f"repair {repair_id} rolled back")
