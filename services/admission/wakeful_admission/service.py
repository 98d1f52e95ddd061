"""The admission service, put together."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from wakeful import limits
from wakeful.database import Database, connected
from wakeful.errors import InvalidError
from wakeful.rpc.health import Readiness
from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful.tasks import in_background
from wakeful.telemetry import metering, tracing
from wakeful.text import Redactor
from wakeful_admission import decisions
from wakeful_admission.admit import Door
from wakeful_admission.attention import Attendant
from wakeful_admission.backlog import Backlog
from wakeful_admission.outcomes import Outcomes
from wakeful_admission.schedules.book import SchedulesServicer
from wakeful_admission.schedules.firing import Firing
from wakeful_protos.admission.v1 import admission_pb2 as api
from wakeful_protos.journal.v1.attention_pb2 import Flag
from wakeful_protos.journal.v1.event_pb2 import EffectDecided, InputFlagged, StateChange

_SERVICE = api.DESCRIPTOR.services_by_name["AdmissionService"]

_SESSION_CHANGES: dict[int, Callable[[Database, str], Awaitable[list[StateChange] | None]]] = {
    api.SESSION_CHANGE_STOP: decisions.stop,
    api.SESSION_CHANGE_RESUME: decisions.resume,
    api.SESSION_CHANGE_RESET: decisions.reset,
    api.SESSION_CHANGE_RESET_CLEAN: partial(decisions.reset, clean=True),
    api.SESSION_CHANGE_DELETE: decisions.delete,
}


class AdmissionServicer:
    def __init__(
        self,
        database: Database,
        door: Door,
        attendant: Attendant,
        outcomes: Outcomes,
        redact: Redactor,
    ) -> None:
        self._database = database
        self._door = door
        self._attendant = attendant
        self._outcomes = outcomes
        self._redact = redact

    async def Admit(self, request: api.AdmitRequest, caller: Caller) -> api.AdmitResponse:
        verdicts = await self._door.admit(request.submissions)
        if any(one.source not in ("", limits.OPERATOR) for one in request.submissions):
            self._attendant.hint()
        return api.AdmitResponse(verdicts=verdicts)

    AdmitEach = Admit

    async def AdmitOwn(self, request: api.AdmitOwnRequest, caller: Caller) -> api.AdmitOwnResponse:
        return api.AdmitOwnResponse(input_id=await self._door.admit_own(request))

    async def FlagInput(
        self, request: api.FlagInputRequest, caller: Caller
    ) -> api.FlagInputResponse:
        if request.flag not in Flag.values():
            raise InvalidError("There is no such flag.")
        await decisions.flag(
            self._database, InputFlagged(input_id=request.input_id, flag=request.flag)
        )
        return api.FlagInputResponse()

    async def Relay(self, request: api.RelayRequest, caller: Caller) -> api.RelayResponse:
        await decisions.relay(self._database, request.session, self._redact(request.text))
        return api.RelayResponse()

    async def Retry(self, request: api.RetryRequest, caller: Caller) -> api.RetryResponse:
        await decisions.retry(self._database, request.input_id, confirm=request.confirm)
        return api.RetryResponse()

    async def Cancel(self, request: api.CancelRequest, caller: Caller) -> api.CancelResponse:
        changes = await decisions.cancel(
            self._database, request.input_id, by_sender=request.by_sender
        )
        self._outcomes.count(changes)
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
        changes = await _SESSION_CHANGES[request.change](self._database, request.session)
        self._outcomes.count(changes or ())
        return api.ChangeSessionResponse()


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        tracer = await stack.enter_async_context(tracing("admission"))
        meter = await stack.enter_async_context(metering("admission"))
        database = await stack.enter_async_context(connected(settings))
        releases = Replicas(settings, "releases")
        stack.push_async_callback(releases.close)
        outcomes = Outcomes(meter)
        attendant = Attendant(database, releases, settings, outcomes)
        await stack.enter_async_context(in_background(attendant.keep_deciding()))
        backlog = Backlog(database, settings.turns.max_queued, meter)
        await stack.enter_async_context(in_background(backlog.keep_counting()))
        door = Door(database, backlog, tracer, settings.redact)
        firing = Firing(database, tracer, settings.redact)
        await stack.enter_async_context(in_background(firing.keep_firing()))
        servicer = AdmissionServicer(database, door, attendant, outcomes, settings.redact)
        schedules = SchedulesServicer(database, settings.redact, firing.changed)
        await stack.enter_async_context(
            serving(
                "admission", settings, _SERVICE, [servicer, schedules], ready=Readiness(database)
            )
        )
        yield
