"""The turns service, put together."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase

from wakeful.database import connected
from wakeful.errors import InvalidError, UnavailableError
from wakeful.journal import WORK_CHANNEL
from wakeful.journal.working import Lease
from wakeful.rpc.health import Readiness
from wakeful.rpc.methods import Caller
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful.tasks import in_background
from wakeful.telemetry import metering, tracing
from wakeful_protos.turns.v1 import turns_pb2 as api
from wakeful_turns.history.servicer import HistoryServicer
from wakeful_turns.memory.service import remembering
from wakeful_turns.memory.servicer import MemoryServicer
from wakeful_turns.metrics import TurnMetrics
from wakeful_turns.route_check import check_routes, route_fault
from wakeful_turns.spend.servicer import SpendServicer
from wakeful_turns.worker import Worker
from wakeful_turns.workshop import Workshop, equipped

_SERVICE = api.DESCRIPTOR.services_by_name["TurnsService"]


class TurnsServicer:
    def __init__(self, worker: Worker, shop: Workshop) -> None:
        self._shop = shop
        self._worker = worker

    async def Follow(
        self, request: api.FollowRequest, caller: Caller
    ) -> AsyncIterator[api.FollowResponse]:
        async with aclosing(self._shop.followers.follow(request.session)) as fragments:
            async for progress in fragments:
                yield api.FollowResponse(progress=progress)

    async def Pause(
        self, request: api.PauseRequest, caller: Caller
    ) -> AsyncIterator[api.PauseResponse]:
        async with self._worker.paused():
            yield api.PauseResponse()
            await asyncio.Event().wait()

    async def TestRoute(
        self, request: api.TestRouteRequest, caller: Caller
    ) -> api.TestRouteResponse:
        route = self._shop.settings.model
        if not request.base_url:
            return await check_routes(route)
        route = route.rerouted(request.base_url, request.model, request.api_key, request.api)
        return api.TestRouteResponse(fault=await route_fault(route))

    async def ChangePermissions(
        self, request: api.ChangePermissionsRequest, caller: Caller
    ) -> api.ChangePermissionsResponse:
        tools = self._shop.kits["private"].tools
        for pattern in (one.tool for one in request.add if one.tool):
            if not any(fnmatchcase(name, pattern) for name in tools):
                closest = ", ".join(get_close_matches(pattern[:200], tools, n=5, cutoff=0))
                raise InvalidError(f"No tool matches that. The closest are {closest}.")
        await self._shop.permissions.change(request.add, request.remove)
        return api.ChangePermissionsResponse(permissions=await self._shop.permissions.stored())


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        tracer = await stack.enter_async_context(tracing("turns"))
        meter = await stack.enter_async_context(metering("turns"))
        database = await stack.enter_async_context(connected(settings))
        memory = await stack.enter_async_context(remembering(database, settings))
        shop = await stack.enter_async_context(equipped(settings, database, tracer, memory))
        stack.push_async_callback(_resign, shop.lease)
        worker = Worker(shop, metrics := TurnMetrics(meter))
        stack.callback(metrics.record)
        servicers = [TurnsServicer(worker, shop), HistoryServicer(database, settings.home)]
        ready = Readiness(database)
        servicers.append(MemoryServicer(memory))
        servicers.append(SpendServicer(database, shop.budget, settings.spend))
        address = await stack.enter_async_context(
            serving("turns", settings, _SERVICE, servicers, ready=ready, faults=shop.faults)
        )
        await shop.lease.begin(f"{socket.gethostname()} {address}")
        hints = database.listen(WORK_CHANNEL, worker.hint)
        chores = worker.keep_lease(), worker.keep_sweeping(), worker.keep_checking()
        await stack.enter_async_context(in_background(hints, worker.await_sandbox(), *chores))
        await stack.enter_async_context(shop.budget.kept())
        stack.push_async_callback(worker.drain)
        stack.callback(ready.drain)
        yield


async def _resign(lease: Lease) -> None:
    # Without the database, the lease runs out by itself.
    with suppress(UnavailableError):
        await lease.resign()
