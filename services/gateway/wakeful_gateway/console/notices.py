"""The notices that have not been dismissed."""

from wakeful.database import Database
from wakeful.errors import InvalidError
from wakeful.text import first_line
from wakeful_gateway.console import SQL
from wakeful_protos.gateway.v1.notice_pb2 import Notice

_MOST_LISTED = 200
_LONGEST_ID = 18


class Notices:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def latest(self) -> list[Notice]:
        return [Notice(**row) for row in await self._database.fetch(SQL.notices, _MOST_LISTED)]

    async def dismiss(self, notice_id: str) -> None:
        if not notice_id.isdecimal() or len(notice_id) > _LONGEST_ID:
            raise InvalidError(f"{first_line(notice_id, 80)!r} is not the id of a notice.")
        await self._database.fetch(SQL.dismiss_notice, int(notice_id))
