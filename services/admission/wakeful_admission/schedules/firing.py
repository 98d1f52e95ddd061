"""Admits what is due. Every replica does, and row locks let only one admit each run.

The input and the schedule's next time are one commit, so no crash loses or repeats a run.
"""

import asyncio
import logging
import math
import tomllib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import islice, takewhile
from typing import Any

from wakeful import links
from wakeful.cron import Cron
from wakeful.database import Database, Queryable
from wakeful.errors import UnavailableError
from wakeful.journal import admitting
from wakeful.journal.admitting import NewInput
from wakeful.notices import raise_notice
from wakeful.tasks import signalled
from wakeful.telemetry import INPUT_ID, SESSION, Tracer
from wakeful.text import Redactor
from wakeful_admission.own_inputs import own_input
from wakeful_admission.schedules import SQL
from wakeful_protos.admission.v1.admission_pb2 import AdmitOwnRequest

log = logging.getLogger("wakeful.admission")

_TEXTS = tomllib.loads((files(__package__) / "texts.toml").read_text(encoding="utf-8"))

# The longest sleep. It finds what another replica left behind, and a jump of the clock.
SWEEP_SECONDS = 5.0
# The shortest, or a schedule that stays due would keep Postgres busy.
_LEAST_SECONDS = 0.05
_OUTAGE_SECONDS = 1
_BATCH = 200
# A run that is later than this counts as missed.
_GRACE = timedelta(minutes=5)
_MOST_COUNTED = 10_000
_RUNS_KEPT = 10
_REFUSALS_BEFORE_PAUSE = 3
_MOST_LINKS = 100


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Firing:
    database: Database
    tracer: Tracer
    redact: Redactor
    # Set when this replica has written a new time.
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    async def keep_firing(self) -> None:
        while True:
            try:
                seconds = await self.fire_due()
            except UnavailableError as error:
                log.warning("%s", error)
                seconds = _OUTAGE_SECONDS
            await signalled(self.changed, min(max(seconds, _LEAST_SECONDS), SWEEP_SECONDS))

    async def fire_due(self) -> float:
        """Fires one batch. Returns the seconds until the next run is due."""
        time = now()
        ((first,),) = await self.database.fetch(SQL.first_time)
        if first and first <= time:
            await self._fire_batch(time)
            ((first,),) = await self.database.fetch(SQL.first_time)
        return (first - now()).total_seconds() if first else math.inf

    async def _fire_batch(self, time: datetime) -> None:
        for name, session in await self.database.fetch(SQL.due, time, _BATCH):
            try:
                await self._fire(name, session, time)
            except UnavailableError:
                raise
            except Exception as error:
                log.exception("The schedule %s could not be fired", name)
                async with self.database.transaction() as transaction:
                    await _pause(transaction, name, f"It failed with {type(error).__name__}.")

    async def _fire(self, name: str, session: str, time: datetime) -> None:
        async with self.database.transaction() as transaction:
            if not (found := await transaction.fetch(SQL.lock_session, session)):
                return  # It was deleted just now, and its schedules with it.
            private = found[0]["private"]
            rows = await transaction.fetch(SQL.lock, name)
            if not rows or not (row := rows[0])["next_at"] or row["next_at"] > time:
                return
            if await _keeps_being_refused(transaction, row):
                why = f"The provider refused access on {_REFUSALS_BEFORE_PAUSE} runs in a row."
                await _pause(transaction, name, f"{why} Check model.api_key.")
                return
            missed, next_at = _missed_and_next(row, time)
            input_id = ""
            if not await transaction.fetch(SQL.is_open, row["last_input_id"]):
                input_id = await self._admit(transaction, row, missed, private)
            if not input_id and not row["cron"]:
                await _pause(transaction, name, "The session takes no more inputs.")
            run = name, row["next_at"], next_at, input_id, missed
            await transaction.fetch(SQL.record_run, *run, _RUNS_KEPT)

    async def _admit(self, transaction: Queryable, row: Any, missed: int, private: bool) -> str:
        """The input's id, or nothing if the session takes no more. Each run begins a trace."""
        with self.tracer.start("admit", "", {SESSION: row["session"]}) as span:
            new = self._input(row, missed, private, span.traceparent)
            (admitted,) = await admitting.admit(transaction, [new])
            if admitted.verdict not in ("admitted", "repeated"):
                return ""
            span.attributes[INPUT_ID] = admitted.input_id
            return admitted.input_id

    def _input(self, row: Any, missed: int, private: bool, traceparent: str) -> NewInput:
        prompt, due = row["prompt"].decode(), row["next_at"]
        text = prompt if prompt.strip() else _TEXTS["timer"]
        if missed:
            remark = _TEXTS["missed" if row["cron"] else "late"]
            text += remark.format(missed=missed, due=f"{due:%Y-%m-%d %H:%M} UTC")
        request = AdmitOwnRequest(
            session=row["session"],
            request_id=f"schedule:{row['id']}:{due:%Y-%m-%dT%H:%M:%SZ}",
            text=text,
            source="schedule" if row["cron"] else "timer",
            taint=row["taint"],
            addressed=True,
            traceparent=traceparent,
        )
        new = own_input(request, self.redact)
        admitted = new.event.input_admitted
        if row["cron"]:
            # The operator has approved these words, so their links count as the operator's.
            admitted.links = links.digests(links.urls_in(prompt, typed=True), _MOST_LINKS)
        elif not private and row["taint"]:
            # It is work for outsiders, and counts towards their share of the spending.
            admitted.taint = row["taint"][0]
        return new._replace(private=private)


def _missed_and_next(row: Any, time: datetime) -> tuple[int, datetime | None]:
    if not row["cron"]:
        return int(time - row["next_at"] > _GRACE), None
    cron = Cron(row["cron"], row["timezone"])
    later = takewhile(lambda due: due <= time, cron.times_after(row["next_at"]))
    passed = [row["next_at"], *islice(later, _MOST_COUNTED)]
    return len(passed) - (time - passed[-1] <= _GRACE), cron.next_after(time)


async def _keeps_being_refused(transaction: Queryable, row: Any) -> bool:
    runs = await transaction.fetch(SQL.runs, [row["id"]])
    since = row["forgiven_until"]
    reasons = [r["reason"] for r in runs if r["input_id"] and (not since or r["due_at"] > since)]
    return reasons[:_REFUSALS_BEFORE_PAUSE] == ["provider_auth"] * _REFUSALS_BEFORE_PAUSE


async def _pause(transaction: Queryable, name: str, why: str) -> None:
    for row in await transaction.fetch(SQL.pause, name, why):
        text = f"A timer in {row['session']} was dropped. {why}"
        if row["cron"]:
            text = (
                f"The schedule {name} in {row['session']} is paused. {why} "
                f"`wakeful schedules resume {name}` lets it go on."
            )
        subject = f"schedule {name} {row['last_input_id']}"
        await raise_notice(transaction, text, subject=subject, session=row["session"])
