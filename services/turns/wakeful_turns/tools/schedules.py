"""Timers and recurring schedules, which the admission service keeps and fires."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import Field

from wakeful.cron import Cron
from wakeful.database import Database
from wakeful.errors import DeadlineError, UnavailableError, WakefulError
from wakeful.journal.reading import Reader
from wakeful.rpc.replicas import Replicas, replicas_of
from wakeful.schedule_limits import LONGEST_WAIT_DAYS, check_note, check_prompt, check_session
from wakeful.settings import Settings
from wakeful.text import first_line
from wakeful_protos.admission.v1 import schedule_pb2 as api
from wakeful_protos.admission.v1.schedule_pb2 import Schedule
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    OutcomeUnknownError,
    Permit,
    Plan,
    Scope,
    Signature,
    Tool,
    ToolError,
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


TIMER = Signature(
    "schedules.timer",
    Timer,
    """Be woken once in this conversation, in `seconds` or at `until`, with `note`.

    `until` is ISO 8601 text with its offset, as in "YYYY-MM-DDT09:00+08:00". Say in `note` what to
    do then. Other messages do not cancel it. Returns its `id` and `next_time`.""",
)
_CREATE = Signature(
    "schedules.create",
    Create,
    """Be given `prompt` again and again, as `cron` says. The operator approves it once.

    `cron` has five fields, such as "30 14 * * 1-5". `timezone` is a name such as "Asia/Shanghai";
    by default, this machine's. It runs in `session`, a name or a title such as "#general"; by
    default, here. To post in a channel, run it there: `local.send` then needs no approval. A
    shared session has none of this one's files, memory or tools, so put all that is needed in
    `prompt`, URLs included, and nothing private.""",
)
_LIST = Signature(
    "schedules.list",
    Arguments,
    "Return this conversation's timers and, in a private one, all recurring schedules, as dicts.",
)
_CANCEL = Signature(
    "schedules.cancel",
    Cancel,
    "Cancel a timer, or with the operator's approval a schedule, by its `id`.",
)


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
        return Done(_as_dict((await self._call("SetTimer", request)).timer))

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
        return Done(_as_dict((await self._call("CreateSchedule", request)).schedule))

    async def plan_list(self, scope: Scope, arguments: Arguments) -> Plan:
        return Plan("read", "List the schedules", {})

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
        await self._call("ChangeSchedule", request)
        return Done("It is cancelled.")

    async def _visible(self, scope: Scope) -> list[Schedule]:
        request = api.ListSchedulesRequest(timers_of=scope.session)
        try:
            reply = await self.admission.call("ListSchedules", request)
        except WakefulError as error:
            raise ToolError(str(error)) from None
        return [one for one in reply.schedules if scope.private or not one.cron]

    async def _call(self, method: str, request: Any) -> Any:
        try:
            return await self.admission.call(method, request)
        except (UnavailableError, DeadlineError) as error:
            raise OutcomeUnknownError(str(error)) from None
        except WakefulError as error:
            raise ToolError(str(error)) from None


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
            _LIST.tool(schedules.plan_list, schedules.list_all),
            _CANCEL.tool(schedules.plan_cancel, schedules.cancel),
        ]
