"""The releases service, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from wakeful.behavior import read_folder
from wakeful.database import connected
from wakeful.rpc.methods import Caller
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful.telemetry import tracing
from wakeful_protos.releases.v1 import releases_pb2 as api
from wakeful_releases.attending import Attendant
from wakeful_releases.kernels import Kernels
from wakeful_releases.store import LAST_EPOCH, Change, Store

_SERVICE = api.DESCRIPTOR.services_by_name["ReleasesService"]


@dataclass(frozen=True)
class ReleasesServicer:
    store: Store
    attendant: Attendant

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

    async def Attend(self, request: api.AttendRequest, caller: Caller) -> api.AttendResponse:
        return api.AttendResponse(decisions=await self.attendant.attend(request.events))


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        tracer = await stack.enter_async_context(tracing("releases"))
        store = Store(await stack.enter_async_context(connected(settings)))
        if not await store.activations(LAST_EPOCH, 1):
            default = read_folder(Path(__file__).with_name("default"))
            await store.add(default)
            await store.activate(default.id, Change(0, "wakeful", "The packaged default."), None)
        kernels = Kernels(settings.home)
        stack.push_async_callback(kernels.close)
        attendant = Attendant(store, kernels, tracer)
        stack.push_async_callback(attendant.close)
        servicer = ReleasesServicer(store, attendant)
        async with serving("releases", settings, _SERVICE, [servicer]):
            yield
