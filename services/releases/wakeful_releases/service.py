"""The releases service, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful_protos.releases.v1 import releases_pb2 as api

_SERVICE = api.DESCRIPTOR.services_by_name["ReleasesService"]


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with serving("releases", settings, _SERVICE, []):
        yield
