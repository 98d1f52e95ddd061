"""Keeps one channel connected, on whichever replica leads, and says what stands in the way."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime

from wakeful.database import Database
from wakeful.errors import OverloadedError
from wakeful.journal.reading import Reader
from wakeful.settings import Settings
from wakeful.tasks import cancel_all
from wakeful.text import first_line
from wakeful_gateway.admission import Admission
from wakeful_gateway.channels import SQL
from wakeful_gateway.channels.alerts import Alerts
from wakeful_gateway.channels.courier import Courier
from wakeful_gateway.channels.intake import Intake
from wakeful_gateway.channels.interface import Channel, Message, MisconfiguredError
from wakeful_gateway.channels.lanes import Lanes, longer
from wakeful_gateway.channels.leadership import Lead, leading
from wakeful_gateway.channels.outbox import Outbox
from wakeful_gateway.channels.verdicts import Verdicts
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse

log = logging.getLogger(__name__)

# A connection that lasts this long was no part of a loop of failures.
_STEADY_SECONDS = 120


@dataclass(frozen=True)
class Gateway:
    """What channels use of the rest of the gateway."""

    settings: Settings
    database: Database
    reader: Reader
    admission: Admission
    status: Callable[[], Awaitable[GetStatusResponse]]


def keepers(gateway: Gateway) -> list["Keeper"]:
    """One for each channel that is set up. The library of any other is never loaded."""
    if not gateway.settings.discord.token.get_secret_value():
        return []
    from wakeful_gateway.channels.discord import Discord

    return [Keeper(gateway, lambda: Discord(gateway.settings.discord))]


class Keeper:
    def __init__(self, gateway: Gateway, new_channel: Callable[[], Channel]) -> None:
        self.fault = ""
        self._gateway = gateway
        self._new_channel = new_channel

    async def run(self) -> None:
        pause = 0.0
        while True:
            channel, began = self._new_channel(), time.monotonic()
            try:
                await self._lead(channel)
            except MisconfiguredError as error:
                self._report(str(error))
                return
            except Exception as error:
                cause = self._gateway.settings.redact(str(error) or type(error).__name__)
                self._report(
                    f"{channel.name.title()} is not connected: {first_line(cause).rstrip('.')}. "
                    "Wakeful keeps trying, and will fetch what it misses."
                )
            pause = longer(pause if time.monotonic() - began < _STEADY_SECONDS else 0)
            await asyncio.sleep(pause)

    async def _lead(self, channel: Channel) -> None:
        url = self._gateway.settings.database_url
        async with leading(url, channel.name, on_wait=self._clear) as lead:
            await _Term(self._gateway, channel, lead, self._clear).run()

    def _report(self, fault: str) -> None:
        if fault != self.fault:
            log.warning("%s", fault)
        self.fault = fault

    def _clear(self) -> None:
        self.fault = ""


class _Term:
    """All that a replica does for a channel while it leads and is connected."""

    def __init__(
        self, gateway: Gateway, channel: Channel, lead: Lead, on_connected: Callable[[], None]
    ) -> None:
        self._channel = channel
        self._lead = lead
        self._on_connected = on_connected
        database, admission, courier = gateway.database, gateway.admission, Courier(channel, lead)
        self._alerts = Alerts(courier, database, gateway.status)
        verdicts = Verdicts(database, admission, self._alerts)
        self._intake = Intake(channel, database, admission, verdicts)
        self._outbox = Outbox(courier, database, gateway.reader)

    async def run(self) -> None:
        await self._check_ration()
        alerting: Lanes[str] = Lanes(lambda _: self._alerts.run())
        tasks: list[asyncio.Task[None]] = []
        try:
            async with aclosing(self._intake), aclosing(self._outbox), aclosing(alerting):
                await self._lead.listen(self._on_hint)
                await self._outbox.sweep()
                if self._channel.has_operator:
                    alerting.wake("alerts")
                work = self._lead.keep(), self._channel.stay_connected(self)
                tasks += map(asyncio.create_task, work)
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                ended.pop().result()
        finally:
            await cancel_all(tasks)

    async def connecting(self) -> None:
        channel = self._channel
        await self._check_ration()
        await self._lead.fetch(SQL.count_connection, channel.name)
        now = channel.position_at(datetime.now(UTC))
        await self._lead.fetch(SQL.list, channel.name, channel.listings, now)

    def connected(self) -> None:
        self._on_connected()
        self._intake.catch_up()

    def hear(self, message: Message) -> None:
        self._intake.hear(message)

    async def _check_ration(self) -> None:
        ((count,),) = await self._lead.fetch(SQL.recent_connections, self._channel.name)
        if count >= self._channel.connections_an_hour:
            raise OverloadedError(
                f"it has connected {count} times in an hour, and more could cost the bot its "
                "token. Look in the log for what keeps restarting it"
            )

    def _on_hint(self, hint: str) -> None:
        self._outbox.wake(hint.removeprefix("!"))
        if hint.startswith("!"):
            self._alerts.wake()
