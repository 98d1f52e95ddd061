"""The methods of `OperatorService` that the console needs. Each only translates."""

import asyncio
from dataclasses import dataclass

from wakeful.rpc.methods import Caller
from wakeful_gateway.console.inbox import Inbox
from wakeful_gateway.console.input_events import InputEvents
from wakeful_gateway.console.markdown import render_all
from wakeful_gateway.console.notices import Notices
from wakeful_gateway.console.origins import Origins
from wakeful_gateway.console.sign_in import SignIns
from wakeful_gateway.servicer import page_size
from wakeful_protos.gateway.v1 import operator_pb2 as api


@dataclass(frozen=True)
class ConsoleServicer:
    origins: Origins
    sign_ins: SignIns
    inbox: Inbox
    notices: Notices
    input_events: InputEvents

    async def CreateSignInLink(
        self, request: api.CreateSignInLinkRequest, caller: Caller
    ) -> api.CreateSignInLinkResponse:
        # No request carries a fragment, so no log holds the code and no preview uses it up.
        code = await self.sign_ins.new_code()
        return api.CreateSignInLinkResponse(url=f"{self.origins.url}/#code={code}")

    async def SignOut(self, request: api.SignOutRequest, caller: Caller) -> api.SignOutResponse:
        await self.sign_ins.sign_out(request.browser_key)
        return api.SignOutResponse()

    async def ListInbox(
        self, request: api.ListInboxRequest, caller: Caller
    ) -> api.ListInboxResponse:
        return await self.inbox.page(request.page_token, page_size(request.page_size))

    async def Dismiss(self, request: api.DismissRequest, caller: Caller) -> api.DismissResponse:
        await self.inbox.dismiss(request.position, and_earlier=request.and_earlier)
        return api.DismissResponse()

    async def ListNotices(
        self, request: api.ListNoticesRequest, caller: Caller
    ) -> api.ListNoticesResponse:
        return api.ListNoticesResponse(notices=await self.notices.latest())

    async def DismissNotice(
        self, request: api.DismissNoticeRequest, caller: Caller
    ) -> api.DismissNoticeResponse:
        await self.notices.dismiss(request.id)
        return api.DismissNoticeResponse()

    async def ListInputEvents(
        self, request: api.ListInputEventsRequest, caller: Caller
    ) -> api.ListInputEventsResponse:
        return await self.input_events.page(request.input_id, request.resume_token)

    async def RenderMarkdown(
        self, request: api.RenderMarkdownRequest, caller: Caller
    ) -> api.RenderMarkdownResponse:
        return api.RenderMarkdownResponse(html=await asyncio.to_thread(render_all, request.texts))
