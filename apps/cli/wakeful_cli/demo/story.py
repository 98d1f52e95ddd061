"""What the demo does, and what it then finds. Each step is told from the installation's records."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from wakeful import Client
from wakeful.behavior import short_id
from wakeful.behavior.release import HOOK
from wakeful.client import LONG_CALL_SECONDS
from wakeful.errors import WakefulError
from wakeful.journal.events import describe
from wakeful_cli.demo import script
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.gateway.v1.cases_pb2 import ListCasesRequest
from wakeful_protos.journal.v1.event_pb2 import CELL_STATUS_ERROR
from wakeful_protos.journal.v1.input_pb2 import Input
from wakeful_protos.maintenance.v1.case_pb2 import Case

_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    lines: list[str]


async def play(client: Client) -> AsyncIterator[Step]:
    """Raises `WakefulError` if anything turns out otherwise."""
    answered = await client.submit(script.QUESTION, wait=True)
    _expect(bool(answered.speech), answered)
    yield Step("reply", "The agent answers by running Python in its sandbox.", _exchange(answered))

    await _publish_defect(client)
    ignored = [
        await _mention(client, "general", "Are you free at noon?"),
        await _mention(client, "support", "How do I free up disk space?"),
    ]
    for each in ignored:
        _expect(each.reason == "ignored", each)
    title = "A new spam filter in the attention hook also drops mentions. Its checks pass."
    yield Step("broken_hook", title, [line for each in ignored for line in _exchange(each)])

    case = await _case(client, lambda case: any(each.input_id for each in case.repairs))
    repair = case.repairs[0]
    lines = [
        f"Case {case.id}: {case.title}",
        f"{case.failure_count} failures in {case.session_count} sessions start {repair.session}.",
    ]
    yield Step("case", "Nobody asks, but Wakeful opens a case and starts a repair.", lines)

    ended = await client.get_input(repair.input_id, wait=True)
    _expect(bool(ended.speech), ended)
    title = "The first candidate has a fix but no proof, so the gate refuses it."
    yield Step("refused", title, await _refusal(client, repair.session))

    repair = (await _case(client, lambda case: bool(case.repairs[0].epoch))).repairs[0]
    diffs = (await client.call("DiffReleases", api.DiffReleasesRequest())).diffs
    lines = [line for each in diffs if each.path == HOOK for line in each.diff.splitlines()[3:]]
    lines = [line for line in lines if line.startswith(("+", "-"))]
    lines += [f"Fails before, passes now: {name}" for name in repair.proof]
    title = f"The second has both. Release {short_id(repair.release_id)} goes live everywhere."
    yield Step("repaired", title, lines)

    heard = await _mention(client, "design", "Are you free tomorrow?")
    _expect(bool(heard.speech), heard)
    yield Step("new_session", "A new session hears such a mention.", _exchange(heard))


async def _publish_defect(client: Client) -> None:
    active = await client.call("GetRelease", api.GetReleaseRequest())
    request = api.PublishReleaseRequest(
        files=active.release.files, base_epoch=active.epoch, summary="Add a spam filter."
    )
    next(file for file in request.files if file.path == HOOK).data = script.BROKEN_HOOK.encode()
    reply = await client.call("PublishRelease", request, seconds=LONG_CALL_SECONDS)
    if reply.refusal:
        cause = next((r.detail for r in reply.receipt.results if not r.passed), reply.refusal)
        raise WakefulError(f"The demo's hook was not published. {cause}")


async def _mention(client: Client, session: str, text: str) -> Input:
    return await client.submit(text, session=session, source="discord.mention", wait=True)


async def _case(client: Client, is_ready: Callable[[Case], bool]) -> Case:
    for _ in range(round(_PATIENCE_SECONDS / _POLL_SECONDS)):
        cases: list[Case] = (await client.call("ListCases", ListCasesRequest())).cases
        if ready := next(filter(is_ready, cases), None):
            return ready
        await asyncio.sleep(_POLL_SECONDS)
    raise WakefulError(f"The demo's repair made no progress in {_PATIENCE_SECONDS} seconds.")


async def _refusal(client: Client, session: str) -> list[str]:
    async for event in client.events(session):
        _, refused, verdict = event.cell_finished.text.partition("Refused.\n")
        if refused and event.cell_finished.status == CELL_STATUS_ERROR:
            return [line[2:] for line in verdict.splitlines() if line.startswith("- ")]
    raise WakefulError("The gate did not refuse the demo's unproven candidate.")


def _exchange(found: Input) -> list[str]:
    said = [speech.text for speech in found.speech] or [describe(found.state, found.reason)]
    return [f"{found.session} > {found.text}", *(f"{found.session} < {text}" for text in said)]


def _expect(holds: bool, found: Input) -> None:
    if not holds:
        outcome = describe(found.state, found.reason)
        raise WakefulError(f"The demo's message in {found.session} is {outcome}. {found.detail}")
