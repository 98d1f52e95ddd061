"""The maintenance service, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeful.errors import NotFoundError
from wakeful.rpc.methods import Caller
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful_protos.maintenance.v1 import maintenance_pb2 as api

_SERVICE = api.DESCRIPTOR.services_by_name["MaintenanceService"]


class MaintenanceServicer:
    async def ListCases(
        self, request: api.ListCasesRequest, caller: Caller
    ) -> api.ListCasesResponse:
        return api.ListCasesResponse()

    async def GetCase(self, request: object, caller: Caller) -> None:
        raise NotFoundError("There is no such case.")

    GetRepair = RequestRepair = LeaveUnchanged = AnswerMissed = GetCase


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with serving("maintenance", settings, _SERVICE, [MaintenanceServicer()]):
        yield
