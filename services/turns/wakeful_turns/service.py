"""The turns service, put together."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress

from wakeful.database import connected
from wakeful.errors import UnavailableError
from wakeful.journal import WORK_CHANNEL
from wakeful.journal.working import Lease
from wakeful.rpc.methods import Caller
from wakeful.rpc.server import serving
from wakeful.sandbox import Limits, Sandbox, SandboxUnavailable
from wakeful.settings import ModelSettings, Settings
from wakeful.tasks import in_background
from wakeful.telemetry import tracing
from wakeful_protos.turns.v1 import turns_pb2 as api
from wakeful_turns.calls import CALLS
from wakeful_turns.history.servicer import HistoryServicer
from wakeful_turns.loop.rules import Rules
from wakeful_turns.model import ChatModel
from wakeful_turns.progress import Followers
from wakeful_turns.route_check import route_fault
from wakeful_turns.session import Workshop
from wakeful_turns.setup import build_setup
from wakeful_turns.worker import Worker

log = logging.getLogger("wakeful.turns")

_SERVICE = api.DESCRIPTOR.services_by_name["TurnsService"]


class TurnsServicer:
    def __init__(self, worker: Worker, followers: Followers, route: ModelSettings) -> None:
        self._route = route
        self._worker = worker
        self._followers = followers

    async def Follow(
        self, request: api.FollowRequest, caller: Caller
    ) -> AsyncIterator[api.FollowResponse]:
        async with aclosing(self._followers.follow(request.session)) as fragments:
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
        route = self._route
        if request.base_url:
            route = route.rerouted(request.base_url, request.model, request.api_key)
        return api.TestRouteResponse(fault=await route_fault(route))


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        tracer = await stack.enter_async_context(tracing("turns"))
        database = await stack.enter_async_context(connected(settings))
        lease = Lease(database, settings.turns.lease_seconds)
        stack.push_async_callback(_resign, lease)
        sandbox = _sandbox(settings)
        stack.push_async_callback(sandbox.close)
        model = ChatModel(settings.model, settings.redact)
        stack.push_async_callback(model.close)

        sandbox_fault = await _start(sandbox)
        setup = build_setup(settings, settings.model, sandbox_fault)
        await lease.store_setup(setup)
        followers = Followers()
        slots = asyncio.Semaphore(settings.turns.max_active)
        rules = Rules(setup)
        worker = Worker(
            Workshop(
                settings, rules, sandbox_fault, lease, model, sandbox, followers, tracer, slots
            )
        )

        faults = [fault for fault in dict.fromkeys([setup.hold_detail, sandbox_fault]) if fault]
        servicers = [
            TurnsServicer(worker, followers, settings.model),
            HistoryServicer(database, settings.home),
        ]
        address = await stack.enter_async_context(
            serving("turns", settings, _SERVICE, servicers, faults=lambda: faults)
        )
        await lease.begin(f"{socket.gethostname()} {address}")
        hints = database.listen(WORK_CHANNEL, worker.hint)
        await stack.enter_async_context(
            in_background(hints, worker.keep_lease(), worker.keep_sweeping())
        )
        stack.push_async_callback(worker.drain)
        yield


def _sandbox(settings: Settings) -> Sandbox:
    functions = [call.function for call in CALLS.values()]
    return Sandbox(Limits(**settings.sandbox.model_dump()), functions, private=settings.home.path)


async def _start(sandbox: Sandbox) -> str:
    """Returns why no code may run, if the probe fails."""
    try:
        await sandbox.start()
    except SandboxUnavailable as error:
        log.error("No code will run: %s", error)
        return str(error)
    return ""


async def _resign(lease: Lease) -> None:
    # Without the database, the lease runs out by itself.
    with suppress(UnavailableError):
        await lease.resign()
