"""The methods for schedules, which admission keeps."""

from dataclasses import dataclass

from wakeful.rpc.methods import Caller
from wakeful_gateway.admission import Admission
from wakeful_protos.admission.v1 import schedule_pb2 as own
from wakeful_protos.gateway.v1 import schedules_pb2 as api


@dataclass(frozen=True)
class SchedulesServicer:
    admission: Admission

    async def ListSchedules(
        self, request: api.ListSchedulesRequest, caller: Caller
    ) -> api.ListSchedulesResponse:
        reply = await self.admission.call("ListSchedules", own.ListSchedulesRequest())
        return api.ListSchedulesResponse(schedules=reply.schedules)

    async def CreateSchedule(
        self, request: api.CreateScheduleRequest, caller: Caller
    ) -> api.CreateScheduleResponse:
        passed = own.CreateScheduleRequest(
            session=request.session,
            prompt=request.prompt,
            cron=request.cron,
            timezone=request.timezone,
        )
        reply = await self.admission.call("CreateSchedule", passed)
        return api.CreateScheduleResponse(schedule=reply.schedule)

    async def ChangeSchedule(
        self, request: api.ChangeScheduleRequest, caller: Caller
    ) -> api.ChangeScheduleResponse:
        passed = own.ChangeScheduleRequest(id=request.id, change=request.change)
        reply = await self.admission.call("ChangeSchedule", passed)
        return api.ChangeScheduleResponse(schedule=reply.schedule)
