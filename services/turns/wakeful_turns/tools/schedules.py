"""Timers and recurring schedules, which the admission service keeps and fires."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import Field

from wakeful.cron import Cron
from wakeful.database import Database
from wakeful.journal.reading import Reader
from wakeful.rpc.replicas import Replicas, replicas_of
from wakeful.schedule_limits import LONGEST_WAIT_DAYS, check_note, check_prompt, check_session
from wakeful.settings import Settings
from wakeful.text import first_line
from wakeful_protos.admission.v1 import schedule_pb2 as api
from wakeful_protos.admission.v1.schedule_pb2 import Schedule
from wakeful_turns.tools.calling import call_once
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    Permit,
    Plan,
    Scope,
    Tool,
    ToolError,
    declared,
    planned,
)
from wakeful_turns.tools.sessions import find_session

_LONGEST_WAIT = timedelta(days=LONGEST_WAIT_DAYS)


class Timer(Arguments):
    seconds: Annotated[float, Field(gt=0, le=_LONGEST_WAIT.total_seconds())] | None = None
    until: str | None = None
    note: str = ""


class Create(Arguments):
    prompt: str
    cron: str
    timezone: str = ""
    session: str = ""


class Cancel(Arguments):
    id: str


TIMER = declared("schedules.timer", Timer)
_CREATE = declared("schedules.create", Create)
_LIST = declared("schedules.list", Arguments)
_CANCEL = declared("schedules.cancel", Cancel)


@dataclass(frozen=True)
class Schedules:
    reader: Reader
    admission: Replicas

    async def plan_timer(self, scope: Scope, arguments: Timer) -> Plan:
        time = _time_of(arguments).astimezone(UTC)
        stored = {"time": time.isoformat(), "note": check_note(arguments.note)}
        return Plan("write", f"Set a timer for {time:%Y-%m-%d %H:%M:%S} UTC", stored)

    async def timer(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        request = api.SetTimerRequest(session=scope.session, note=arguments["note"])
        request.time.FromDatetime(datetime.fromisoformat(arguments["time"]))
        reply = await call_once(self.admission, "SetTimer", request)
        return Done(_as_dict(reply.timer))

    async def plan_create(self, scope: Scope, arguments: Create) -> Plan:
        check_prompt(arguments.prompt)
        cron = Cron.checked(arguments.cron, arguments.timezone)
        session = (await find_session(self.reader, arguments.session or scope.session)).session
        stored = {
            "session": check_session(session.name),
            "private": session.private,
            "prompt": arguments.prompt,
            "cron": cron.expression,
            "timezone": cron.timezone,
        }
        place = f"the {'private' if session.private else 'shared'} session {session.name}"
        summary = f"{cron.describe()}, in {place}: {first_line(arguments.prompt)}"
        return Plan("irreversible", summary, stored)

    async def create(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        request = api.CreateScheduleRequest(creator=scope.session, **arguments)
        reply = await call_once(self.admission, "CreateSchedule", request)
        return Done(_as_dict(reply.schedule))

    async def list_all(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        found = await self._visible(scope)
        return Done(list(map(_as_dict, found)), [name for one in found for name in one.taint])

    async def plan_cancel(self, scope: Scope, arguments: Cancel) -> Plan:
        """The summary leaves the prompt out, since the model reads it and would get no taint."""
        stored = {"id": arguments.id}
        for one in await self._visible(scope):
            if one.id == arguments.id and one.cron:
                summary = f"Cancel the schedule {one.id} in {one.session}: {one.description}"
                return Plan("irreversible", summary, stored)
            if one.id == arguments.id:
                return Plan("write", f"Cancel the timer {one.id}", stored)
        raise ToolError(f"There is no {first_line(arguments.id, 80)!r}. See `schedules.list()`.")

    async def cancel(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        request = api.ChangeScheduleRequest(id=arguments["id"], change=api.SCHEDULE_CHANGE_CANCEL)
        await call_once(self.admission, "ChangeSchedule", request)
        return Done("It is cancelled.")

    async def _visible(self, scope: Scope) -> list[Schedule]:
        request = api.ListSchedulesRequest(timers_of=scope.session)
        reply = await self.admission.call("ListSchedules", request)
        return [one for one in reply.schedules if scope.private or not one.cron]


def _time_of(timer: Timer) -> datetime:
    now = datetime.now(UTC)
    if timer.seconds is not None and timer.until is None:
        return now + timedelta(seconds=timer.seconds)
    if timer.until is None or timer.seconds is not None:
        raise ToolError("Give either `seconds` or `until`.")
    try:
        time = datetime.fromisoformat(timer.until)
    except ValueError:
        time = None
    if time is None or time.tzinfo is None:
        raise ToolError(f"`until` must be a time with its offset. It is now {now:%FT%R}+00:00.")
    if not now < time <= now + _LONGEST_WAIT:
        raise ToolError(
            f"`until` must lie within {LONGEST_WAIT_DAYS} days from now, {now:%FT%T}+00:00."
        )
    return time


def _as_dict(one: Schedule) -> dict[str, str]:
    next_time = one.next_time.ToDatetime(UTC).isoformat(timespec="seconds")
    told = {"id": one.id, "next_time": "" if one.paused else next_time}
    if not one.cron:
        return told | {"note": one.prompt}
    names = "session", "prompt", "cron", "timezone", "paused"
    return told | {name: getattr(one, name) for name in names}


@asynccontextmanager
async def schedule_tools(database: Database, settings: Settings) -> AsyncIterator[list[Tool]]:
    async with replicas_of(settings, "admission") as admission:
        schedules = Schedules(Reader(database), admission)
        yield [
            TIMER.tool(schedules.plan_timer, schedules.timer),
            _CREATE.tool(schedules.plan_create, schedules.create, private=True),
            _LIST.tool(planned("read", "List the schedules"), schedules.list_all),
            _CANCEL.tool(schedules.plan_cancel, schedules.cancel),
        ]
