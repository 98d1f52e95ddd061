"""The `cases` commands."""

from wakeful import Client
from wakeful.behavior import lineage, short_id
from wakeful.text import first_line, visible
from wakeful_cli import behavior, outcome, terminal
from wakeful_cli.invocation import command
from wakeful_protos.gateway.v1 import cases_pb2 as api
from wakeful_protos.gateway.v1.operator_pb2 import DiffReleasesRequest
from wakeful_protos.maintenance.v1 import case_pb2 as pb

_LARGEST_PAGE = 200


async def list_all(client: Client, *, as_json: bool) -> None:
    found, request = api.ListCasesResponse(), api.ListCasesRequest(page_size=_LARGEST_PAGE)
    async for page in client.pages("ListCases", request):
        found.cases.extend(page.cases)
    if as_json:
        terminal.json(found)
    elif not found.cases:
        terminal.out("There are no cases: nothing has failed.")
    else:
        terminal.table(
            [("CASE", "FAILURES", "WHAT", "STANDING", "ASSESSMENT"), *map(_row, found.cases)]
        )


def _row(case: pb.Case) -> tuple[object, ...]:
    assessment = _assessment(case.repairs[-1]) if case.repairs else ""
    return case.id, case.failure_count, case.title, case.standing, assessment


def _assessment(repair: pb.Repair) -> str:
    name = pb.Assessment.Name(repair.assessment).removeprefix("ASSESSMENT_").lower()
    return name if repair.assessment else ""


async def show(client: Client, case_id: int, *, as_json: bool) -> None:
    reply = await client.call("GetCase", api.GetCaseRequest(case_id=case_id))
    if as_json:
        terminal.json(reply)
        return
    case, failures = reply.timeline.case, reply.timeline.failures
    terminal.out(f"Case {case.id}: {case.title}\n{case.standing}.")
    latest = f" (the latest {len(failures)})" if len(failures) < case.failure_count else ""
    terminal.out(f"\nFailures: {case.failure_count}{latest}")
    terminal.table(
        ("", terminal.local_time(one.time), one.session, one.input_id, _cause(one))
        for one in failures
    )
    for repair in case.repairs:
        await _show_repair(client, case.id, repair)


def _cause(failure: pb.Failure) -> str:
    return visible(first_line(failure.detail.strip().rpartition("\n")[2], 80))


async def _show_repair(client: Client, case_id: int, repair: pb.Repair) -> None:
    ending = pb.Outcome.Name(repair.outcome).removeprefix("OUTCOME_").lower()
    terminal.out(f"\nRepair {repair.id}: {ending if repair.outcome else 'under way'}")
    rows = {
        "Started": f"{terminal.local_time(repair.start_time)}, in session {repair.session}",
        "Input": repair.input_id,
        "Your note": repair.note,
        "Account": repair.account,
        "Used": _used(repair),
        "Release": short_id(repair.release_id),
        "Proof": ", ".join(repair.proof),
        "Assessment": ". ".join(filter(None, [_assessment(repair), repair.evidence])),
    }
    if is_live := repair.epoch and repair.assessment != pb.ASSESSMENT_ROLLED_BACK:
        rows["To undo"] = command("behavior", "rollback", short_id(repair.parent_id))
    if repair.missed:
        rows["Ignored"] = (
            f"{len(repair.missed)}, to answer: {command('cases', 'answer', str(case_id))}"
        )
    terminal.table(("", name, value) for name, value in rows.items() if value)
    if is_live:
        log = await behavior.activations(client)
        undone = lineage.lost(log, log[0].release_id, repair.parent_id)
        others = [change for change in undone if change.epoch != repair.epoch]
        behavior.list_changes("\nThat rollback would also undo:", others)
    if repair.input_id and not repair.HasField("end_time"):
        latest = {repair.input_id: await client.get_input(repair.input_id)}
        for advice in outcome.advice_on_holds(latest, repair.session):
            terminal.out(f"\n{advice}")
    if repair.epoch:
        request = DiffReleasesRequest(old_id=repair.parent_id, new_id=repair.release_id)
        diffs = (await client.call("DiffReleases", request)).diffs
        terminal.out("\n" + "".join(each.diff for each in diffs).rstrip("\n"))


def _used(repair: pb.Repair) -> str:
    if not repair.steps:
        return ""
    priced = repair.HasField("cost_micro_usd")
    cost = f"${repair.cost_micro_usd / 10**6:.4f}" if priced else "price unknown"
    return f"{repair.steps} step{'s' * (repair.steps > 1)}, {repair.tokens:,} tokens, {cost}"


async def answer(client: Client, case_id: int, *, as_json: bool) -> None:
    reply = await client.call("AnswerMissed", api.AnswerMissedRequest(case_id=case_id))
    if as_json:
        terminal.json(reply)
    elif reply.input_ids:
        terminal.out(f"Queued to be answered: {' '.join(reply.input_ids)}")
    else:
        terminal.out(f"Case {case_id} has no ignored message left to answer.")
