"""Making, listing and changing timers and schedules."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from wakeful.cron import Cron
from wakeful.database import Database, Queryable
from wakeful.errors import InvalidError, NotFoundError, RefusedError
from wakeful.journal.admitting import create_if_missing
from wakeful.journal.events import STATES
from wakeful.journal.reading import no_such_session
from wakeful.rpc.methods import Caller
from wakeful.schedule_limits import (
    MOST_RECURRING,
    MOST_TIMERS,
    MOST_TIMERS_IN_A_ROW,
    check_note,
    check_prompt,
    check_session,
)
from wakeful.text import Redactor, first_line
from wakeful_admission.schedules import SQL, firing
from wakeful_protos.admission.v1 import schedule_pb2 as api
from wakeful_protos.admission.v1.schedule_pb2 import Run, Schedule

_MOST_LISTED_TIMERS = 200


@dataclass(frozen=True)
class SchedulesServicer:
    database: Database
    redact: Redactor
    # Wakes this replica's `Firing`.
    changed: asyncio.Event

    async def CreateSchedule(
        self, request: api.CreateScheduleRequest, caller: Caller
    ) -> api.CreateScheduleResponse:
        session, prompt = check_session(request.session), self.redact(request.prompt)
        check_prompt(prompt)
        cron = Cron.checked(request.cron, request.timezone)
        row = session, prompt.encode(), cron.expression, cron.timezone
        name, first = _id_of(row), cron.next_after(firing.now())
        async with self.database.transaction() as transaction:
            await _secure_session(transaction, session, request)
            await transaction.fetch(SQL.lock_book)
            if (await transaction.fetch(SQL.count_recurring, name))[0][0] >= MOST_RECURRING:
                raise RefusedError(f"There are {MOST_RECURRING} schedules. Cancel one first.")
            creators = await transaction.fetch(SQL.session_taint, request.creator)
            if request.creator and not creators:
                raise no_such_session(request.creator)
            taint = creators[0]["taint"] if creators else []
            await transaction.fetch(SQL.add, name, *row, first, request.creator, taint, 0)
            (made,) = await _with_runs(transaction, await transaction.fetch(SQL.lock, name))
        self.changed.set()
        return api.CreateScheduleResponse(schedule=made)

    async def SetTimer(self, request: api.SetTimerRequest, caller: Caller) -> api.SetTimerResponse:
        session, note = check_session(request.session), check_note(self.redact(request.note))
        time = request.time.ToDatetime(UTC)
        name = _id_of((session, note, time))
        async with self.database.transaction() as transaction:
            if not (rows := await transaction.fetch(SQL.lock_session, session)):
                raise no_such_session(session)
            private, taint = rows[0]
            depth = await _next_depth(transaction, session, private)
            row = name, session, note.encode(), "", "", time, session, taint, depth
            await transaction.fetch(SQL.add, *row)
        self.changed.set()
        timer = Schedule(id=name, session=session, prompt=note, next_time=request.time, taint=taint)
        return api.SetTimerResponse(timer=timer)

    async def ListSchedules(
        self, request: api.ListSchedulesRequest, caller: Caller
    ) -> api.ListSchedulesResponse:
        rows = await self.database.fetch(SQL.recurring)
        if request.timers_of:
            rows += await self.database.fetch(SQL.timers_of, request.timers_of)
        else:
            rows += await self.database.fetch(SQL.timers, _MOST_LISTED_TIMERS)
        return api.ListSchedulesResponse(schedules=await _with_runs(self.database, rows))

    async def ChangeSchedule(
        self, request: api.ChangeScheduleRequest, caller: Caller
    ) -> api.ChangeScheduleResponse:
        async with self.database.transaction() as transaction:
            if not (rows := request.id.isalnum() and await transaction.fetch(SQL.lock, request.id)):
                raise NotFoundError(f"There is no schedule {first_line(request.id, 80)!r}.")
            changed = await _change(transaction, rows[0], request.change) or rows
            (schedule,) = await _with_runs(transaction, changed)
        self.changed.set()
        return api.ChangeScheduleResponse(schedule=schedule)


def _id_of(identity: tuple[object, ...]) -> str:
    """So a call whose answer was lost can be repeated."""
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]


async def _secure_session(
    transaction: Queryable, session: str, request: api.CreateScheduleRequest
) -> None:
    """A schedule never waits on a free name, which an outsider could take and then read."""
    if not request.creator:
        await create_if_missing(transaction, session)
    if not (rows := await transaction.fetch(SQL.lock_session, session)):
        raise no_such_session(session)
    if request.creator and rows[0]["private"] != request.private:
        raise RefusedError(
            f"Session {session} was deleted and begun again since this was asked for, "
            f"and is now {'private' if rows[0]['private'] else 'shared'}."
        )


async def _next_depth(transaction: Queryable, session: str, private: bool) -> int:
    """Raises `RefusedError` past a limit. A message that joins a timer's turn resets nothing."""
    await transaction.fetch(SQL.forget_ended_timers, session)
    ((count, depth),) = await transaction.fetch(SQL.open_timers, session)
    if count >= MOST_TIMERS[private]:
        raise RefusedError(f"This conversation has {count} timers, and may have no more.")
    if depth >= MOST_TIMERS_IN_A_ROW[private]:
        raise RefusedError(
            f"Timers have led to {depth} timers in a row, which is the limit. "
            "Say where things stand, and wait for a message."
        )
    # It counts against all the session's timers, or a loop that branches would have no end.
    await transaction.fetch(SQL.deepen_timers, session, depth + 1)
    return int(depth) + 1


async def _change(transaction: Queryable, row: Any, change: int) -> list[Any]:
    """The changed row, or nothing if it was so already."""
    if change == api.SCHEDULE_CHANGE_CANCEL:
        return await transaction.fetch(SQL.cancel, row["id"])
    if change not in (api.SCHEDULE_CHANGE_PAUSE, api.SCHEDULE_CHANGE_RESUME):
        raise InvalidError("Say whether to cancel, pause or resume it.")
    if not row["cron"]:
        raise RefusedError(f"{row['id']} is a timer, which can only be cancelled.")
    if bool(row["paused"]) == (change == api.SCHEDULE_CHANGE_PAUSE):
        return []
    if change == api.SCHEDULE_CHANGE_PAUSE:
        return await transaction.fetch(SQL.pause, row["id"], "The operator paused it.")
    next_at = Cron(row["cron"], row["timezone"]).next_after(firing.now())
    return await transaction.fetch(SQL.resume, row["id"], next_at)


async def _with_runs(database: Queryable, rows: Sequence[Any]) -> list[Schedule]:
    schedules = {row["id"]: _schedule(row) for row in rows}
    for run in await database.fetch(SQL.runs, list(schedules)):
        schedules[run["schedule_id"]].runs.append(
            Run(
                due_time=run["due_at"],
                input_id=run["input_id"],
                missed=run["missed"],
                state=STATES[run["state"] or "unspecified"],
                reason=run["reason"],
            )
        )
    return list(schedules.values())


def _schedule(row: Any) -> Schedule:
    same = "id", "session", "cron", "timezone", "paused", "creator", "taint", "missed", "skipped"
    return Schedule(
        prompt=row["prompt"].decode(),
        description=row["cron"] and Cron(row["cron"], row["timezone"]).describe(),
        next_time=row["next_at"],
        **{name: row[name] for name in same},
    )
