"""gRPC health. A replica is live while its event loop turns, and ready while it can take work."""

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import TYPE_CHECKING, Any

import grpc
from grpc_health.v1 import health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from wakeful.errors import UnavailableError

if TYPE_CHECKING:
    from wakeful.database import Database

LIVENESS = "liveness"
READINESS = "readiness"
_DATABASE_SECONDS = 1.5
_WATCH_SECONDS = 1


class Readiness:
    def __init__(self, database: "Database | None" = None) -> None:
        self.database = database
        self._draining = False
        self._asking: asyncio.Task[bool] | None = None

    def drain(self) -> None:
        self._draining = True

    async def __call__(self) -> bool:
        if self._draining or not self.database:
            return not self._draining
        # One question at a time, so that probes cannot use up the connections.
        if not self._asking or self._asking.done():
            self._asking = asyncio.create_task(_answers(self.database))
        answered, _ = await asyncio.wait([self._asking], timeout=_DATABASE_SECONDS)
        return any(question.result() for question in answered)


async def _answers(database: "Database") -> bool:
    try:
        await database.fetch("SELECT")
    except UnavailableError:
        return False
    return True


class HealthServicer(health_pb2_grpc.HealthServicer):
    """The empty name, `readiness` and each of `names` ask for readiness."""

    def __init__(self, ready: Readiness, names: Collection[str]) -> None:
        self._ready = ready
        self._names = {"", READINESS, *names}

    async def Check(self, request: HealthCheckRequest, context: Any) -> Any:
        status = await self._status(request.service)
        if status == HealthCheckResponse.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "That service is not served here.")
        return HealthCheckResponse(status=status)

    async def Watch(self, request: HealthCheckRequest, context: Any) -> AsyncIterator[Any]:
        told = None
        while True:
            if (status := await self._status(request.service)) != told:
                yield HealthCheckResponse(status=(told := status))
            await asyncio.sleep(_WATCH_SECONDS)

    async def _status(self, name: str) -> Any:
        if name != LIVENESS and name not in self._names:
            return HealthCheckResponse.SERVICE_UNKNOWN
        well = name == LIVENESS or await self._ready()
        return HealthCheckResponse.SERVING if well else HealthCheckResponse.NOT_SERVING
