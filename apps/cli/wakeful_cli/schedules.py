"""The `schedules` commands."""

from wakeful import Client
from wakeful.cron import local_timezone
from wakeful.errors import NotFoundError
from wakeful.journal.events import describe
from wakeful.text import first_line, visible, well_formed
from wakeful_cli import terminal
from wakeful_protos.admission.v1.schedule_pb2 import Run, Schedule, ScheduleChange
from wakeful_protos.gateway.v1 import schedules_pb2 as api


async def list_all(client: Client, *, as_json: bool) -> None:
    reply = await client.call("ListSchedules", api.ListSchedulesRequest())
    if as_json:
        terminal.json(reply)
    elif reply.schedules:
        headings = "ID", "SESSION", "WHEN", "NEXT", "LAST RUN", "PROMPT"
        terminal.table([headings, *map(_row, reply.schedules)])
    else:
        terminal.out("There are no schedules or timers.")


async def show(client: Client, name: str, *, as_json: bool) -> None:
    reply = await client.call("ListSchedules", api.ListSchedulesRequest())
    one = next((one for one in reply.schedules if one.id == name), None)
    if one is None:
        raise NotFoundError(f"There is no schedule {first_line(name, 80)!r}.")
    if as_json:
        terminal.json(one)
        return
    terminal.out(f"{_sentence(one)}\n\n{one.prompt}\n")
    facts = [
        ("Asked for by", f"the agent in {one.creator}" if one.creator else "you"),
        ("Taint", visible(", ".join(one.taint)) or "none"),
        ("Runs left out", f"{one.missed} missed, {one.skipped} skipped"),
    ]
    runs = [
        (terminal.local_time(run.due_time), f"{run.input_id} {_run(run)}".strip())
        for run in one.runs
    ]
    terminal.table(facts + runs)


async def add(
    client: Client, session: str, prompt: str, cron: str, timezone: str, *, as_json: bool
) -> None:
    request = api.CreateScheduleRequest(
        session=well_formed(session),
        prompt=well_formed(prompt),
        cron=well_formed(cron),
        timezone=well_formed(timezone) or local_timezone(),
    )
    reply = await client.call("CreateSchedule", request)
    if as_json:
        terminal.json(reply)
    else:
        terminal.out(_sentence(reply.schedule))


async def change(client: Client, name: str, how: str, *, as_json: bool) -> None:
    wanted = ScheduleChange.Value(f"SCHEDULE_CHANGE_{how}")
    request = api.ChangeScheduleRequest(id=well_formed(name), change=wanted)
    reply = await client.call("ChangeSchedule", request)
    if as_json:
        terminal.json(reply)
    else:
        terminal.out(f"{name} is cancelled." if how == "CANCEL" else _sentence(reply.schedule))


def _sentence(one: Schedule) -> str:
    when = f"{one.id} runs in {one.session}: {one.description or 'Once'}."
    if one.paused:
        return f"{when} It is paused. {one.paused}"
    return f"{when} Next at {terminal.local_time(one.next_time)}, your time."


def _row(one: Schedule) -> tuple[str, ...]:
    return (
        one.id,
        one.session,
        f"{one.cron} {one.timezone}" if one.cron else "once",
        "paused" if one.paused else terminal.local_time(one.next_time),
        _run(one.runs[0]) if one.runs else "",
        visible(first_line(one.prompt, 50)),
    )


def _run(run: Run) -> str:
    outcome = describe(run.state, run.reason) if run.input_id else "skipped"
    return f"{outcome}, for {run.missed} missed" if run.missed else outcome
