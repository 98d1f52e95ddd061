"""`OperatorService`. Each method only translates; the protos say what it does."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from wakeful.errors import InvalidError
from wakeful.journal.reading import MAX_PAGE, Reader
from wakeful.limits import session_name
from wakeful.rpc.methods import Caller
from wakeful_gateway.admission import Admission
from wakeful_gateway.inputs import Inputs
from wakeful_gateway.status import Status
from wakeful_gateway.watch import Cursor, Watches
from wakeful_protos.admission.v1 import admission_pb2
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1.input_pb2 import Input, Session

SERVICE = api.DESCRIPTOR.services_by_name["OperatorService"]

_DEFAULT_PAGE = 100
# Each waits a millisecond longer than the last, which makes five seconds in all.
_REMOVAL_CHECKS = 100


def page_size(asked: int) -> int:
    if asked < 0:
        raise InvalidError("page_size cannot be negative.")
    return min(asked or _DEFAULT_PAGE, MAX_PAGE)


@dataclass(frozen=True)
class OperatorServicer:
    admission: Admission
    inputs: Inputs
    reader: Reader
    status: Status
    watches: Watches

    async def Submit(self, request: api.SubmitRequest, caller: Caller) -> api.SubmitResponse:
        return api.SubmitResponse(input=await self.inputs.submit(request, caller))

    async def GetInput(self, request: api.GetInputRequest, caller: Caller) -> api.GetInputResponse:
        found = await self.inputs.get(request.input_id, wait=request.wait)
        return api.GetInputResponse(input=found)

    async def ListInputs(
        self, request: api.ListInputsRequest, caller: Caller
    ) -> api.ListInputsResponse:
        found = await self.reader.find_session(session_name(request.session))
        if found is None:
            return api.ListInputsResponse()
        inputs, token = await self.reader.inputs(
            found.id,
            request.page_token,
            page_size(request.page_size),
            newest_first=request.newest_first,
        )
        return api.ListInputsResponse(
            inputs=inputs, next_page_token=token, last_seq=found.session.last_seq
        )

    async def Retry(self, request: api.RetryRequest, caller: Caller) -> api.RetryResponse:
        retry = admission_pb2.RetryRequest(input_id=request.input_id, confirm=request.confirm)
        return api.RetryResponse(input=await self._decide("Retry", retry))

    async def Cancel(self, request: api.CancelRequest, caller: Caller) -> api.CancelResponse:
        by_sender = bool(caller.token_digest)
        cancel = admission_pb2.CancelRequest(input_id=request.input_id, by_sender=by_sender)
        return api.CancelResponse(input=await self._decide("Cancel", cancel))

    async def Continue(self, request: api.ContinueRequest, caller: Caller) -> api.ContinueResponse:
        go_on = admission_pb2.ContinueRequest(input_id=request.input_id)
        return api.ContinueResponse(input=await self._decide("Continue", go_on))

    async def FlagInput(
        self, request: api.FlagInputRequest, caller: Caller
    ) -> api.FlagInputResponse:
        flag = admission_pb2.FlagInputRequest(input_id=request.input_id, flag=request.flag)
        return api.FlagInputResponse(input=await self._decide("FlagInput", flag))

    def Watch(self, request: api.WatchRequest, caller: Caller) -> AsyncGenerator[api.WatchResponse]:
        return self.watches.watch(session_name(request.session), request.after_seq)

    async def ListEvents(
        self, request: api.ListEventsRequest, caller: Caller
    ) -> api.ListEventsResponse:
        cursor = Cursor(self.reader, session_name(request.session), request.after_seq)
        events = await cursor.next_page(page_size(request.page_size))
        return api.ListEventsResponse(events=events, last_seq=cursor.last_seq)

    async def ListSessions(
        self, request: api.ListSessionsRequest, caller: Caller
    ) -> api.ListSessionsResponse:
        page, token = await self.reader.sessions(request.page_token, page_size(request.page_size))
        return api.ListSessionsResponse(sessions=page, next_page_token=token)

    async def GetSession(
        self, request: api.GetSessionRequest, caller: Caller
    ) -> api.GetSessionResponse:
        return api.GetSessionResponse(session=await self._session(request.session))

    async def StopSession(
        self, request: api.StopSessionRequest, caller: Caller
    ) -> api.StopSessionResponse:
        await self._change(request.session, admission_pb2.SESSION_CHANGE_STOP)
        return api.StopSessionResponse(session=await self._session(request.session))

    async def ResumeSession(
        self, request: api.ResumeSessionRequest, caller: Caller
    ) -> api.ResumeSessionResponse:
        await self._change(request.session, admission_pb2.SESSION_CHANGE_RESUME)
        return api.ResumeSessionResponse(session=await self._session(request.session))

    async def ResetSession(
        self, request: api.ResetSessionRequest, caller: Caller
    ) -> api.ResetSessionResponse:
        plain, clean = admission_pb2.SESSION_CHANGE_RESET, admission_pb2.SESSION_CHANGE_RESET_CLEAN
        await self._change(request.session, clean if request.clean else plain)
        return api.ResetSessionResponse(session=await self._session(request.session))

    async def DeleteSession(
        self, request: api.DeleteSessionRequest, caller: Caller
    ) -> api.DeleteSessionResponse:
        found = await self.reader.session(session_name(request.session))
        await self._change(request.session, admission_pb2.SESSION_CHANGE_DELETE)
        # A worker removes the workspace. If none does so soon, the next one to start will.
        for check in range(1, _REMOVAL_CHECKS + 1):
            if not await self.reader.session_exists(found.id):
                break
            await asyncio.sleep(check / 1000)
        return api.DeleteSessionResponse()

    async def GetStatus(
        self, request: api.GetStatusRequest, caller: Caller
    ) -> api.GetStatusResponse:
        return await self.status.report()

    async def _decide(
        self,
        method: str,
        request: admission_pb2.RetryRequest
        | admission_pb2.CancelRequest
        | admission_pb2.ContinueRequest
        | admission_pb2.FlagInputRequest,
    ) -> Input:
        await self.admission.call(method, request)
        return await self.inputs.get(request.input_id)

    async def _change(self, session: str, change: admission_pb2.SessionChange.ValueType) -> None:
        request = admission_pb2.ChangeSessionRequest(session=session_name(session), change=change)
        await self.admission.call("ChangeSession", request)

    async def _session(self, name: str) -> Session:
        return (await self.reader.session(session_name(name))).session
