"""The inputs that are held, failed or got no reply, in all sessions."""

from wakeful.database import Database
from wakeful.journal.reading import parse_token, within_page
from wakeful_gateway.console import PAGE_BYTES, SQL
from wakeful_protos.gateway.v1.operator_pb2 import InboxEntry, ListInboxResponse

_LAST_POSITION = 2**63 - 1
_MOST_COUNTED = 1000


class Inbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, token: str, most: int) -> ListInboxResponse:
        (before,) = parse_token(token, _LAST_POSITION) if token else (_LAST_POSITION,)
        rows = await self._database.fetch(SQL.inbox_before, before, most, PAGE_BYTES)
        ((oldest, total),) = await self._database.fetch(SQL.inbox_extent, _MOST_COUNTED)
        entries = [
            InboxEntry(position=row["position"], input=found)
            for row, found in zip(rows, within_page(rows), strict=False)
        ]
        more = entries and total and entries[-1].position > oldest
        token = str(entries[-1].position) if more else ""
        return ListInboxResponse(entries=entries, next_page_token=token, total=total)

    async def dismiss(self, position: int, *, and_earlier: bool) -> None:
        await self._database.fetch(SQL.dismiss, 0 if and_earlier else position, position)
