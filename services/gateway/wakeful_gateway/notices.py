"""The methods for notices."""

from dataclasses import dataclass

from wakeful.database import Database
from wakeful.errors import InvalidError
from wakeful.rpc.methods import Caller
from wakeful.text import first_line
from wakeful_gateway.channels import SQL
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.gateway.v1.notice_pb2 import Notice

_MOST_LISTED = 200
_LONGEST_ID = 18


@dataclass(frozen=True)
class NoticesServicer:
    database: Database

    async def ListNotices(
        self, request: api.ListNoticesRequest, caller: Caller
    ) -> api.ListNoticesResponse:
        rows = await self.database.fetch(SQL.notices, _MOST_LISTED)
        return api.ListNoticesResponse(notices=[Notice(**row) for row in rows])

    async def DismissNotice(
        self, request: api.DismissNoticeRequest, caller: Caller
    ) -> api.DismissNoticeResponse:
        if not request.id.isdecimal() or len(request.id) > _LONGEST_ID:
            raise InvalidError(f"{first_line(request.id, 80)!r} is not the id of a notice.")
        await self.database.fetch(SQL.dismiss_notice, int(request.id))
        return api.DismissNoticeResponse()
