"""The gateway's methods, with types."""

import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from wakeful import limits
from wakeful.client.connection import CALL_SECONDS, EXPORT_SECONDS, LONG_CALL_SECONDS, Connection
from wakeful.text import well_formed
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.file_pb2 import File, Upload
from wakeful_protos.journal.v1.input_pb2 import Input, Session
from wakeful_protos.turns.v1.turns_pb2 import Progress

_PAGE_SIZE = 1000


class Client(Connection):
    """Every method raises a `WakefulError` whose message names the cause.

    Once the gateway has answered, `submit`, `get_input` and `watch` ride out an outage of up to
    `patience` seconds, since repeating them is safe. `submit` waits out an overload for as long,
    and comes back when the refusal says.
    """

    async def submit(
        self,
        text: str,
        *,
        session: str = limits.DEFAULT_SESSION,
        request_id: str | None = None,
        source: str = limits.OPERATOR,
        files: Sequence[Upload] = (),
        wait: bool = False,
    ) -> Input:
        """Admit a message. With `wait`, return once it is held or has ended."""
        request = api.SubmitRequest(
            session=limits.session_name(session),
            request_id=well_formed(request_id or uuid.uuid4().hex),
            text=well_formed(text),
            source=well_formed(source),
            files=files,
            wait=wait,
        )
        limits.check_text(request.text, has_files=bool(files))
        limits.check_files([len(upload.data) for upload in files])
        return await self._lasting_input("Submit", request)

    async def get_input(self, input_id: str, *, wait: bool = False) -> Input:
        request = api.GetInputRequest(input_id=well_formed(input_id), wait=wait)
        return await self._lasting_input("GetInput", request)

    async def retry(self, input_id: str, *, confirm: bool = False) -> Input:
        request = api.RetryRequest(input_id=well_formed(input_id), confirm=confirm)
        return await self._input("Retry", request)

    async def cancel(self, input_id: str) -> Input:
        return await self._input("Cancel", api.CancelRequest(input_id=well_formed(input_id)))

    async def continue_input(self, input_id: str) -> Input:
        return await self._input("Continue", api.ContinueRequest(input_id=well_formed(input_id)))

    async def approve(
        self,
        input_id: str,
        *,
        effect_key: str = "",
        list_hosts: bool = False,
        grant_tool: bool = False,
    ) -> Input:
        """Pass the key of the effect that was looked at, so that no other can be approved."""
        request = api.ApproveRequest(
            input_id=well_formed(input_id),
            effect_key=effect_key,
            list_hosts=list_hosts,
            grant_tool=grant_tool,
        )
        return await self._input("Approve", request)

    async def deny(self, input_id: str, *, effect_key: str = "", note: str = "") -> Input:
        request = api.DenyRequest(
            input_id=well_formed(input_id), effect_key=effect_key, note=well_formed(note)
        )
        return await self._input("Deny", request)

    async def resolve(
        self, input_id: str, *, happened: bool, effect_key: str = "", note: str = ""
    ) -> Input:
        request = api.ResolveRequest(
            input_id=well_formed(input_id),
            effect_key=effect_key,
            happened=happened,
            note=well_formed(note),
        )
        return await self._input("Resolve", request)

    async def read_file(self, session: str, file: File) -> bytes:
        request = api.GetFileRequest(session=limits.session_name(session), sha256=file.sha256)
        data: bytes = (await self.call("GetFile", request)).data
        return data

    async def inputs(self, session: str = limits.DEFAULT_SESSION) -> AsyncIterator[Input]:
        request = api.ListInputsRequest(session=limits.session_name(session), page_size=_PAGE_SIZE)
        async for page in self.pages("ListInputs", request):
            for item in page.inputs:
                yield item

    async def inbox(self) -> AsyncIterator[api.InboxEntry]:
        """What is held, failed or without a reply in any session, newest first."""
        async for page in self.pages("ListInbox", api.ListInboxRequest(page_size=_PAGE_SIZE)):
            for entry in page.entries:
                yield entry

    async def events(
        self, session: str = limits.DEFAULT_SESSION, *, after_seq: int = 0
    ) -> AsyncIterator[Event]:
        """The journal as it is now. `watch` also waits for more."""
        async for page in self.event_pages(session, after_seq=after_seq):
            for event in page:
                yield event

    async def event_pages(
        self, session: str = limits.DEFAULT_SESSION, *, after_seq: int = 0
    ) -> AsyncIterator[Sequence[Event]]:
        """As `events`, many at a time. No page is empty."""
        request = api.ListEventsRequest(
            session=limits.session_name(session), after_seq=after_seq, page_size=_PAGE_SIZE
        )
        while (page := await self.call("ListEvents", request)).events:
            request.after_seq = page.events[-1].seq
            yield page.events
            if request.after_seq >= page.last_seq:
                return

    async def watch(
        self, session: str = limits.DEFAULT_SESSION, *, after_seq: int = 0
    ) -> AsyncGenerator[Event | Progress]:
        """Each event once and in order, with live progress between them, without end."""
        request = api.WatchRequest(session=limits.session_name(session), after_seq=after_seq)
        async with aclosing(self._lasting_stream("Watch", request)) as items:
            async for item in items:
                if item.HasField("event"):
                    request.after_seq = item.event.seq
                    yield item.event
                else:
                    yield item.progress

    async def sessions(self) -> AsyncIterator[Session]:
        async for page in self.pages("ListSessions", api.ListSessionsRequest(page_size=_PAGE_SIZE)):
            for session in page.sessions:
                yield session

    async def get_session(self, session: str) -> Session:
        return await self._session("GetSession", api.GetSessionRequest, session)

    async def stop_session(self, session: str) -> Session:
        return await self._session("StopSession", api.StopSessionRequest, session)

    async def resume_session(self, session: str) -> Session:
        return await self._session("ResumeSession", api.ResumeSessionRequest, session)

    async def reset_session(self, session: str, *, clean: bool = False) -> Session:
        request = partial(api.ResetSessionRequest, clean=clean)
        return await self._session("ResetSession", request, session)

    async def delete_session(self, session: str) -> None:
        request = api.DeleteSessionRequest(session=limits.session_name(session))
        await self.call("DeleteSession", request)

    async def status(self) -> api.GetStatusResponse:
        reply: api.GetStatusResponse = await self.call("GetStatus", api.GetStatusRequest())
        return reply

    async def export(self, session: str, *, compact: bool = False) -> AsyncIterator[bytes]:
        """The parts of a session's trace file."""
        request = api.ExportRequest(session=limits.session_name(session), compact=compact)
        async with aclosing(self._stream("Export", request, EXPORT_SECONDS)) as parts:
            async for part in parts:
                yield part.data

    async def fork(
        self, session: str, at_seq: int, *, new_session: str = "", model: str = ""
    ) -> Session:
        request = partial(
            api.ForkRequest,
            at_seq=at_seq,
            new_session=well_formed(new_session),
            model=well_formed(model),
        )
        return await self._session("Fork", request, session)

    async def _input(self, method: str, request: Any) -> Input:
        found: Input = (await self.call(method, request)).input
        return found

    async def _session(self, method: str, request: Callable[..., Any], name: str) -> Session:
        reply = await self.call(method, request(session=limits.session_name(name)))
        found: Session = reply.session
        return found

    async def _lasting_input(
        self, method: str, request: api.SubmitRequest | api.GetInputRequest
    ) -> Input:
        has_files = isinstance(request, api.SubmitRequest) and request.files
        seconds = LONG_CALL_SECONDS if request.wait or has_files else CALL_SECONDS
        reply = await self._lasting_call(method, request, seconds, renew=request.wait)
        found: Input = reply.input
        return found
