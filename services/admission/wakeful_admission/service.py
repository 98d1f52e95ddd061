"""The admission service, put together."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from wakeful import limits
from wakeful.database import Database, connected
from wakeful.rpc.methods import Caller
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful.telemetry import tracing
from wakeful.text import Redactor
from wakeful_admission import decisions
from wakeful_admission.admit import Door
from wakeful_protos.admission.v1 import admission_pb2 as api
from wakeful_protos.journal.v1.event_pb2 import EffectDecided

_SERVICE = api.DESCRIPTOR.services_by_name["AdmissionService"]

_SESSION_CHANGES: dict[int, Callable[[Database, str], Awaitable[None]]] = {
    api.SESSION_CHANGE_STOP: decisions.stop,
    api.SESSION_CHANGE_RESUME: decisions.resume,
    api.SESSION_CHANGE_RESET: decisions.reset,
    api.SESSION_CHANGE_RESET_CLEAN: partial(decisions.reset, clean=True),
    api.SESSION_CHANGE_DELETE: decisions.delete,
}


class AdmissionServicer:
    def __init__(self, database: Database, door: Door, redact: Redactor) -> None:
        self._redact = redact
        self._database = database
        self._door = door

    async def Admit(self, request: api.AdmitRequest, caller: Caller) -> api.AdmitResponse:
        return api.AdmitResponse(verdicts=await self._door.admit(request.submissions))

    async def Retry(self, request: api.RetryRequest, caller: Caller) -> api.RetryResponse:
        await decisions.retry(self._database, request.input_id, confirm=request.confirm)
        return api.RetryResponse()

    async def Cancel(self, request: api.CancelRequest, caller: Caller) -> api.CancelResponse:
        await decisions.cancel(self._database, request.input_id)
        return api.CancelResponse()

    async def Continue(self, request: api.ContinueRequest, caller: Caller) -> api.ContinueResponse:
        await decisions.continue_input(self._database, request.input_id)
        return api.ContinueResponse()

    async def Decide(self, request: api.DecideRequest, caller: Caller) -> api.DecideResponse:
        note = self._redact(limits.check_note(request.note))
        decided = EffectDecided(key=request.effect_key, verdict=request.verdict, note=note)
        await decisions.decide(self._database, request.input_id, decided)
        return api.DecideResponse()

    async def ChangeSession(
        self, request: api.ChangeSessionRequest, caller: Caller
    ) -> api.ChangeSessionResponse:
        await _SESSION_CHANGES[request.change](self._database, request.session)
        return api.ChangeSessionResponse()


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with tracing("admission") as tracer, connected(settings) as database:
        door = Door(database, tracer, settings.redact)
        servicer = AdmissionServicer(database, door, settings.redact)
        async with serving("admission", settings, _SERVICE, [servicer]):
            yield
