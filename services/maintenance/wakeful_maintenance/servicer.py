"""The service's methods."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from wakeful import limits
from wakeful.errors import NotFoundError, RefusedError
from wakeful.rpc.methods import Caller
from wakeful.text import Redactor
from wakeful_maintenance import repairs, reports
from wakeful_maintenance.cases import Cases, open_failures
from wakeful_maintenance.failures import Failure
from wakeful_maintenance.means import Means
from wakeful_maintenance.patterns import Pattern
from wakeful_maintenance.refreshing import Refresher
from wakeful_maintenance.releases import MOST_CELLS
from wakeful_maintenance.signals import Finding
from wakeful_protos.admission.v1.admission_pb2 import RetryRequest
from wakeful_protos.maintenance.v1 import maintenance_pb2 as api
from wakeful_protos.maintenance.v1.case_pb2 import CASE_KIND_REQUEST
from wakeful_protos.releases.v1.gate_pb2 import Evidence


@dataclass(frozen=True)
class MaintenanceServicer:
    means: Means
    refresher: Refresher
    redact: Redactor

    async def GetRepair(
        self, request: api.GetRepairRequest, caller: Caller
    ) -> api.GetRepairResponse:
        repair = await repairs.in_session(self.means, request.session)
        found = await open_failures(self.means.database, repair["case_id"])
        failures = [one.failure for one in found]
        return api.GetRepairResponse(
            case_id=repair["case_id"],
            kind=repair["kind"],
            failures=[reports.as_message(one.failure, one.event) for one in found],
            evidence=Evidence(
                input_ids=[one.input_id for one in failures if one.expected],
                cells=[one.cell for one in failures if one.in_skill][:MOST_CELLS],
            ),
            quotes_private=repair["quotes_private"],
        )

    async def RequestRepair(
        self, request: api.RequestRepairRequest, caller: Caller
    ) -> api.RequestRepairResponse:
        return api.RequestRepairResponse(case_id=await _open_request(self.means, request.input_id))

    async def LeaveUnchanged(
        self, request: api.LeaveUnchangedRequest, caller: Caller
    ) -> api.LeaveUnchangedResponse:
        await repairs.leave_unchanged(self.means, request.session, self.redact(request.reason))
        return api.LeaveUnchangedResponse()

    async def ListCases(
        self, request: api.ListCasesRequest, caller: Caller
    ) -> api.ListCasesResponse:
        await self.refresher.refresh()
        return await reports.page(self.means, request.page_token, request.page_size)

    async def GetCase(self, request: api.GetCaseRequest, caller: Caller) -> api.GetCaseResponse:
        await self.refresher.refresh()
        return api.GetCaseResponse(timeline=await reports.timeline(self.means, request.case_id))

    async def AnswerMissed(
        self, request: api.AnswerMissedRequest, caller: Caller
    ) -> api.AnswerMissedResponse:
        await self.refresher.refresh()
        return api.AnswerMissedResponse(input_ids=await _answer(self.means, request.case_id))


async def _open_request(means: Means, input_id: str) -> int:
    asked = await means.reader.input(input_id)
    stored = await means.reader.session(asked.session)
    if asked.source != limits.OPERATOR or not stored.session.private:
        raise RefusedError("Only the operator can ask for a repair, and only in private.")
    pattern = Pattern.of(
        CASE_KIND_REQUEST, f"You asked for it in session {asked.session}", asked.id
    )
    failure = Failure(stored.id, asked.session, asked.seq, datetime.now(UTC), asked.seq, asked.id)
    async with means.alone() as transaction:
        (case_id,) = await Cases(means, transaction).count([Finding(pattern, failure)])
    return case_id


async def _answer(means: Means, case_id: int) -> list[str]:
    """A retry asks no hook. One that ran a cell is refused, so none is answered twice."""
    tried = (await reports.case(means, case_id)).repairs
    answered = []
    for input_id in dict.fromkeys(each for repair in tried for each in repair.missed):
        with suppress(RefusedError, NotFoundError):
            await means.admission.call("Retry", RetryRequest(input_id=input_id))
            answered.append(input_id)
    return answered
