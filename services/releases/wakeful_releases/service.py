"""The releases service, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from wakeful import limits
from wakeful.database import connected
from wakeful.rpc.health import Readiness
from wakeful.rpc.methods import Caller
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful.telemetry import tracing
from wakeful.text import Redactor
from wakeful_protos.releases.v1 import releases_pb2 as api
from wakeful_releases import history, publishing
from wakeful_releases.attending import Attendant
from wakeful_releases.checks import Checker
from wakeful_releases.gate import Gate
from wakeful_releases.kernels import Kernels
from wakeful_releases.recorded import Recorded
from wakeful_releases.servicers import GateServicer, TrialsServicer
from wakeful_releases.store import Change, Store

_SERVICE = api.DESCRIPTOR.services_by_name["ReleasesService"]


@dataclass(frozen=True)
class ReleasesServicer:
    store: Store
    checker: Checker
    attendant: Attendant
    redact: Redactor

    async def GetActive(
        self, request: api.GetActiveRequest, caller: Caller
    ) -> api.GetActiveResponse:
        active = await self.store.active()
        return api.GetActiveResponse(release_id=active.release_id, epoch=active.epoch)

    async def GetRelease(
        self, request: api.GetReleaseRequest, caller: Caller
    ) -> api.GetReleaseResponse:
        active = await self.store.active()
        release = await self.store.release(request.release_id or active.release_id)
        return api.GetReleaseResponse(release=release, epoch=active.epoch)

    async def Publish(self, request: api.PublishRequest, caller: Caller) -> api.PublishResponse:
        change = self._change(request.base_epoch, request.author, request.summary)
        return await publishing.publish(self.store, self.checker, request.files, change)

    async def Rollback(self, request: api.RollbackRequest, caller: Caller) -> api.RollbackResponse:
        base_epoch = request.base_epoch or (await self.store.active()).epoch
        change = self._change(base_epoch, request.author, request.summary)
        activation = await publishing.roll_back(self.store, request.release_id, change)
        return api.RollbackResponse(activation=activation)

    async def ListActivations(
        self, request: api.ListActivationsRequest, caller: Caller
    ) -> api.ListActivationsResponse:
        return await history.page(self.store, request.page_token, request.page_size)

    async def Diff(self, request: api.DiffRequest, caller: Caller) -> api.DiffResponse:
        diffs = await history.compare(self.store, request.old_id, request.new_id)
        return api.DiffResponse(diffs=diffs)

    async def Attend(self, request: api.AttendRequest, caller: Caller) -> api.AttendResponse:
        return api.AttendResponse(decisions=await self.attendant.attend(request.events))

    def _change(self, base_epoch: int, author: str, summary: str) -> Change:
        return Change(base_epoch, author, self.redact(limits.check_note(summary)))


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        tracer = await stack.enter_async_context(tracing("releases"))
        database = await stack.enter_async_context(connected(settings))
        store = Store(database)
        await publishing.activate_default(store)
        kernels = Kernels(settings.home)
        stack.push_async_callback(kernels.close)
        attendant = Attendant(store, kernels, tracer)
        stack.push_async_callback(attendant.close)
        checker, recorded = Checker(kernels), Recorded(database)
        gate = Gate(store, recorded, kernels, checker, settings.repair.require_approval)
        servicers = [
            ReleasesServicer(store, checker, attendant, settings.redact),
            GateServicer(gate, settings.redact),
            TrialsServicer(store, recorded, kernels),
        ]
        async with serving("releases", settings, _SERVICE, servicers, ready=Readiness(database)):
            yield
