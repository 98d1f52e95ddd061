"""The maintenance service, put together."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from wakeful.database import connected
from wakeful.errors import DeadlineError, UnavailableError
from wakeful.journal.reading import Reader
from wakeful.rpc.health import Readiness
from wakeful.rpc.replicas import replicas_of
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful.tasks import in_background
from wakeful.telemetry import metering, tracing
from wakeful_maintenance import activations, repairs
from wakeful_maintenance.means import Means
from wakeful_maintenance.observer import Observer
from wakeful_maintenance.refreshing import Refresher
from wakeful_maintenance.releases import Releases
from wakeful_maintenance.servicer import MaintenanceServicer
from wakeful_protos.maintenance.v1 import maintenance_pb2 as api

log = logging.getLogger("wakeful.maintenance")

ROUND_SECONDS = 1.0
# While no journal is written, only the end of a pause or the operator's release makes work.
REST_SECONDS = 10.0

_SERVICE = api.DESCRIPTOR.services_by_name["MaintenanceService"]
_SECONDS_AFTER_A_BUG = 5


class Rounds:
    def __init__(self, means: Means) -> None:
        self._means = means
        self._observer = Observer(means)
        self._rests_until = 0.0
        self.faults: list[str] = []

    async def keep_going(self) -> None:
        while True:
            try:
                await self._take_round()
            except (UnavailableError, DeadlineError):
                # `wakeful status` names what is down, and the cursors keep the place.
                await asyncio.sleep(ROUND_SECONDS)
            except Exception as error:
                log.exception("A round of maintenance failed")
                self.faults = [
                    f"Maintenance fails with {type(error).__name__}, so no repair may start. "
                    "The log of `wakeful up`, or of the maintenance service, has the cause."
                ]
                await asyncio.sleep(_SECONDS_AFTER_A_BUG)
            else:
                self.faults = []
                await asyncio.sleep(0 if self._observer.behind else ROUND_SECONDS)

    async def _take_round(self) -> None:
        if await self._observer.observe():
            self._rests_until = 0
        elif time.monotonic() < self._rests_until:
            return
        else:
            await activations.catch_up(self._means)
        await repairs.attend(self._means)
        self._rests_until = time.monotonic() + REST_SECONDS


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        tracer = await stack.enter_async_context(tracing("maintenance"))
        meter = await stack.enter_async_context(metering("maintenance"))
        database = await stack.enter_async_context(connected(settings))
        means = Means(
            settings.repair,
            database,
            Reader(database),
            Releases(await stack.enter_async_context(replicas_of(settings, "releases"))),
            await stack.enter_async_context(replicas_of(settings, "admission")),
            tracer,
            meter.create_counter("wakeful.cases", "{case}", "Cases that entered a state."),
        )
        rounds, refresher = Rounds(means), Refresher(means)
        servicers = [MaintenanceServicer(means, refresher, settings.redact)]
        await stack.enter_async_context(
            serving(
                "maintenance",
                settings,
                _SERVICE,
                servicers,
                faults=lambda: rounds.faults,
                ready=Readiness(database),
            )
        )
        async with in_background(rounds.keep_going(), refresher.keep_going()):
            yield
