"""Brings holds, failures, notices and standing faults to the operator's DM, once each."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from wakeful.database import Database, Queryable
from wakeful.limits import OPERATOR
from wakeful.notices import raise_notice
from wakeful.tasks import signalled
from wakeful_gateway.channels import SQL
from wakeful_gateway.channels.courier import Courier
from wakeful_gateway.channels.interface import RejectedError
from wakeful_gateway.channels.wording import Alert, about_call, about_inputs, as_post
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse

LOOK_SECONDS = 15.0
# News that comes this close together shares an alert.
_GATHER_SECONDS = 0.5
_FIRST_HUSH_SECONDS = 15
_LONGEST_HUSH_SECONDS = 900
_MOST_TAKEN = 5000
# Kinds of news, beside the reasons of inputs.
_NOTICE, _FAULT = "notice", "fault"


class Hush:
    """After an alert, more of its kind wait and are told together, ever less often."""

    def __init__(self) -> None:
        # By kind: when its hush ends, and how long that is.
        self._hushes: dict[str, tuple[float, float]] = {}

    def kinds(self) -> list[str]:
        return [kind for kind, (end, _) in self._hushes.items() if end > time.monotonic()]

    def begin(self, kind: str) -> None:
        now = time.monotonic()
        end, seconds = self._hushes.get(kind, (0, 0))
        goes_on = now < end + seconds + LOOK_SECONDS
        seconds = max(min(seconds * 2 * goes_on, _LONGEST_HUSH_SECONDS), _FIRST_HUSH_SECONDS)
        self._hushes[kind] = now + seconds, seconds


class Alerts:
    def __init__(
        self,
        courier: Courier,
        database: Database,
        status: Callable[[], Awaitable[GetStatusResponse]],
    ) -> None:
        self._courier = courier
        self._channel = courier.channel
        self._database = database
        self._status = status
        self._news = asyncio.Event()
        self._hush = Hush()
        self._seen_faults: list[str] = []
        self._next_look = 0.0

    def wake(self) -> None:
        self._news.set()

    async def tell(self, alert: Alert) -> None:
        await self._add(self._database, alert)
        self.wake()

    async def run(self) -> None:
        while True:
            await self._gather(await self._standing_faults())
            while rows := await self._database.fetch(SQL.next_alert, self._channel.name):
                await self._send(*rows[0])
            await signalled(self._news, LOOK_SECONDS)
            await asyncio.sleep(_GATHER_SECONDS)

    async def _standing_faults(self) -> list[str] | None:
        """Those seen twice running, which a start-up's are not. None between looks."""
        if time.monotonic() < self._next_look:
            return None
        self._next_look = time.monotonic() + LOOK_SECONDS
        before, self._seen_faults = self._seen_faults, list((await self._status()).faults)
        return [fault for fault in self._seen_faults if fault in before]

    async def _gather(self, faults: list[str] | None) -> None:
        hushed = self._hush.kinds()
        async with self._database.transaction() as transaction:
            calls, news = _sort(await transaction.fetch(SQL.take_inbox, hushed, _MOST_TAKEN))
            if _NOTICE not in hushed and (rows := await transaction.fetch(SQL.take_notices)):
                news[_NOTICE] = Alert("Notice:", "\n".join(text for (text,) in rows))
            looked = faults is not None and _FAULT not in hushed
            if looked and (rows := await transaction.fetch(SQL.take_faults, faults)):
                news[_FAULT] = Alert("Wakeful has a fault:", "\n".join(text for (text,) in rows))
            for alert in (*calls, *news.values()):
                await self._add(transaction, alert)
        for kind in news:
            self._hush.begin(kind)

    async def _add(self, database: Queryable, alert: Alert) -> None:
        about = alert.session, alert.input_id, alert.effect_key
        await database.fetch(
            SQL.add_alert, self._channel.name, alert.key, alert.text, alert.quote.encode(), *about
        )

    async def _send(self, key: str, text: str, quote: bytes) -> None:
        post = as_post(text, quote.decode(), self._channel.text_limit)
        try:
            await self._courier.deliver(key, OPERATOR, [post])
        except RejectedError as error:
            await raise_notice(self._database, f"Alerts do not reach your DM. {error}")
            await self._database.fetch(SQL.put_off_alert, key)
        else:
            await self._database.fetch(SQL.finish_alert, key)


def _sort(rows: list[Any]) -> tuple[list[Alert], dict[str, Alert]]:
    """One alert for each held call, and one for each other reason."""
    calls = {(row["session"], row["effect"]): row for row in rows if row["effect"]}
    others = defaultdict(list)
    for row in rows:
        if not row["effect"]:
            others[row["reason"]].append(row)
    news = {reason: about_inputs(alike) for reason, alike in others.items()}
    return [about_call(row) for row in calls.values()], news
