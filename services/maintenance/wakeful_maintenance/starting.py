"""Starts one repair at a time, for the cases that are due."""

from typing import Any

from wakeful.behavior.release import SKILLS, contents
from wakeful.database import Queryable
from wakeful.journal.events import SETUP_HOLDS
from wakeful.notices import raise_notice
from wakeful.telemetry import SESSION, Link
from wakeful_maintenance import brief, queries, wording
from wakeful_maintenance.cases import Cases, OpenFailure, open_failures
from wakeful_maintenance.means import Means
from wakeful_protos.admission.v1.admission_pb2 import AdmitOwnRequest
from wakeful_protos.maintenance.v1 import case_pb2 as pb

SOURCE = "repair"

_SQL = queries("repairs")


async def start_next(means: Means) -> bool:
    """Records a repair, for `admit_brief` to admit. Returns whether it did."""
    if not (case := await _next_case(means, means.database)):
        return False
    case_id, kind = case
    failures = await open_failures(means.database, case_id)
    mended = await _mended(means, failures)
    async with means.alone() as transaction:
        cases = Cases(means, transaction)
        if mended:
            left = [one.id for one in failures if one not in mended]
            await cases.close(case_id, up_to=failures[0].id, but=left)
        await cases.reconsider(case_id)
        if await _next_case(means, transaction) != case:
            return False
        if kind != pb.CASE_KIND_REQUEST and await _capped(cases, case_id):
            return False
        await transaction.fetch(_SQL.begin, case_id)
    means.count("repairing")
    return True


async def _next_case(means: Means, database: Queryable) -> tuple[int, int] | None:
    first = pb.CASE_KIND_REQUEST, pb.CASE_KIND_FLAG
    rows = await database.fetch(_SQL.due, means.settings.enabled, *first)
    if not rows or any(map(_takes_the_slot, await database.fetch(_SQL.unfinished))):
        return None
    return rows[0]["id"], rows[0]["kind"]


def _takes_the_slot(repair: Any) -> bool:
    """With no model or sandbox, every repair would be held, and later all would run at once."""
    return repair["state"] != "held" or repair["reason"] in SETUP_HOLDS


async def _mended(means: Means, failures: list[OpenFailure]) -> list[OpenFailure]:
    """Those of an earlier release that the active one gets right."""
    active_id = (await means.releases.active()).release_id
    older = [one.failure for one in failures if one.failure.release_id not in ("", active_id)]
    handled = await means.releases.handled_by(active_id, [one for one in older if one.expected])
    # A cell cannot always be run again, so a skill has the benefit of any change to it.
    for failure in (one for one in older if one.in_skill):
        if await _skills(means, failure.release_id) != await _skills(means, active_id):
            handled.append(failure)
    return [one for one in failures if one.failure in handled]


async def _skills(means: Means, release_id: str) -> dict[str, bytes]:
    return contents(await means.releases.get(release_id), SKILLS)


async def _capped(cases: Cases, case_id: int) -> bool:
    per_day = cases.means.settings.per_day
    for (length,) in await cases.transaction.fetch(_SQL.capped_for, per_day, pb.CASE_KIND_REQUEST):
        await cases.pause(case_id, length)
        await raise_notice(cases.transaction, wording.render("capped.md", per_day=per_day))
        return True
    return False


async def admit_brief(means: Means, repair: Any, failures: list[OpenFailure]) -> None:
    """Safe to repeat, as after a crash between the admission and its record."""
    rows = await means.database.fetch(_SQL.earlier, repair["case_id"], repair["id"])
    earlier = [
        pb.Assessment.Name(verdict) if verdict else pb.Outcome.Name(outcome)
        for outcome, verdict in rows
    ]
    subject = brief.Subject(repair["kind"], repair["title"], repair["id"], failures, earlier)
    composed = await brief.compose(means, subject)
    await means.database.fetch(_SQL.set_private, repair["id"], composed.quotes_private)
    attributes = {SESSION: repair["session"], "wakeful.case.id": repair["case_id"]}
    with means.tracer.start("repair", "", attributes) as span:
        span.links = [link for cause in composed.traceparents for link in Link.to(cause, {})]
        request = AdmitOwnRequest(
            session=repair["session"],
            request_id="brief",
            text=composed.text,
            source=SOURCE,
            taint=composed.taint,
            addressed=True,
            traceparent=span.traceparent,
            title=f"Repair {repair['id']}, of case {repair['case_id']}",
        )
        admitted = await means.admission.call("AdmitOwn", request, repeatable=True)
    await means.database.fetch(_SQL.set_input, repair["id"], admitted.input_id)
