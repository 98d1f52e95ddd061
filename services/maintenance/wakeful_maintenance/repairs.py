"""Sees each repair through to its end, and records what it cost."""

from contextlib import suppress
from typing import Any

from wakeful.errors import NotFoundError, RefusedError
from wakeful.limits import is_repair_session
from wakeful.notices import raise_notice
from wakeful.text import first_line
from wakeful_maintenance import activations, queries, starting, wording
from wakeful_maintenance.cases import LEFT_ALONE, Cases, open_failures
from wakeful_maintenance.means import Means
from wakeful_protos.admission.v1.admission_pb2 import CancelRequest
from wakeful_protos.journal.v1.effect_pb2 import VERDICT_DENIED
from wakeful_protos.journal.v1.event_pb2 import EffectDecided, Event
from wakeful_protos.maintenance.v1 import case_pb2 as pb

_SQL = queries("repairs")
_OPEN = ("queued", "running", "held")


async def attend(means: Means) -> None:
    """Each step follows from the tables alone, so any replica can take it, after any crash."""
    await _advance_all(means)
    if await starting.start_next(means):
        await _advance_all(means)


async def _advance_all(means: Means) -> None:
    for repair in await means.database.fetch(_SQL.unfinished):
        if not repair["input_id"] and (
            failures := await open_failures(means.database, repair["case_id"])
        ):
            await starting.admit_brief(means, repair, failures)
        elif repair["state"] not in _OPEN:
            await _end(means, repair)
        elif not repair["wanted"] and not repair["outcome"]:
            # Its flag was withdrawn, or its sessions deleted. It may have ended meanwhile.
            with suppress(RefusedError, NotFoundError):
                await means.admission.call("Cancel", CancelRequest(input_id=repair["input_id"]))


async def _end(means: Means, repair: Any) -> None:
    await activations.catch_up(means)
    used = await _usage(means, repair["session_id"])
    denial = await _denial(means, repair["session_id"])
    async with means.alone() as transaction:
        if denial:
            note = wording.one_line(denial.note)
            await transaction.fetch(
                _SQL.deny, repair["id"], pb.OUTCOME_DENIED, note, pb.OUTCOME_ACTIVATED
            )
        for ending in await transaction.fetch(
            _SQL.end, repair["id"], *_without_a_decision(repair), *used
        ):
            if ending["outcome"] != pb.OUTCOME_ACTIVATED:
                await _conclude(Cases(means, transaction), repair, *ending)


async def _denial(means: Means, session_id: int | None) -> EffectDecided | None:
    """The operator's latest refusal of a change that it proposed."""
    rows = await means.database.fetch(_SQL.holds, session_id)
    events = [Event.FromString(payload) for (payload,) in rows]
    effects = (event.effect_held.effect for event in events)
    changes = {effect.key for effect in effects if effect.proposal.tool == "behavior.activate"}
    answers = (event.effect_decided for event in reversed(events))
    return next((a for a in answers if a.key in changes and a.verdict == VERDICT_DENIED), None)


def _without_a_decision(repair: Any) -> tuple[int, str]:
    """Its outcome and account, unless it has activated a release or chosen not to."""
    if repair["state"] is None or repair["reason"] == "cancelled":
        return pb.OUTCOME_CANCELLED, ""
    if repair["state"] == "failed":
        return pb.OUTCOME_FAILED, wording.one_line(repair["detail"].decode())
    return pb.OUTCOME_FAILED, "It ended with no activation, and no decision to leave things be."


async def _usage(means: Means, session_id: int | None) -> tuple[int, int, int | None]:
    """Steps, tokens, and the cost if every request had a price."""
    rows = await means.database.fetch(_SQL.responses, session_id)
    events = [Event.FromString(payload) for (payload,) in rows]
    answers = [event.model_responded.usage for event in events if event.HasField("model_responded")]
    usages = answers + [event.model_failed.usage for event in events]
    tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
    priced = all(usage.priced for usage in answers)
    return len(answers), tokens, sum(usage.cost_micro_usd for usage in usages) if priced else None


async def _conclude(
    cases: Cases, repair: Any, outcome: pb.Outcome.ValueType, account: str, note: str
) -> None:
    case_id, name = repair["case_id"], pb.Outcome.Name(outcome).removeprefix("OUTCOME_").lower()
    # A failed repair is tried again, unless the operator asked for it and can ask again.
    if outcome != pb.OUTCOME_FAILED or repair["kind"] == pb.CASE_KIND_REQUEST:
        await cases.close(case_id)
    if outcome in LEFT_ALONE:
        await cases.pause(case_id, cases.means.window)
    else:
        await cases.back_off(case_id)
    if outcome != pb.OUTCOME_CANCELLED:
        text = wording.render(
            "ended.md",
            case_id=case_id,
            title=repair["title"],
            outcome=name,
            account=account,
            note=note,
        )
        session = repair["session"]
        await raise_notice(cases.transaction, text, subject=f"{session} ended", session=session)
    cases.means.count(name)


async def in_session(means: Means, session: str) -> Any:
    if is_repair_session(session) and (
        rows := await means.database.fetch(_SQL.of_session, session)
    ):
        return rows[0]
    raise NotFoundError(f"Session {first_line(session, 80)!r} is no repair's.")


async def leave_unchanged(means: Means, session: str, reason: str) -> None:
    repair_id = (await in_session(means, session))["id"]
    await means.database.fetch(
        _SQL.leave, repair_id, pb.OUTCOME_UNCHANGED, wording.one_line(reason), pb.OUTCOME_ACTIVATED
    )
