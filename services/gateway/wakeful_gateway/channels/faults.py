"""Puts `delivery_fault` on the inputs that the gateway returns."""

from collections.abc import Sequence

from wakeful.journal.reading import Reader
from wakeful.limits import is_chat_session
from wakeful_gateway.channels import SQL
from wakeful_protos.journal.v1.input_pb2 import Input


class DeliveryReader(Reader):
    async def input(self, input_id: str) -> Input:
        found = await super().input(input_id)
        await self._add_faults([found])
        return found

    async def inputs(
        self, session_id: int, token: str, most: int, *, newest_first: bool
    ) -> tuple[list[Input], str]:
        page, token = await super().inputs(session_id, token, most, newest_first=newest_first)
        await self._add_faults(page)
        return page, token

    async def _add_faults(self, inputs: Sequence[Input]) -> None:
        spoken = {one.id: one for one in inputs if is_chat_session(one.session) and one.speech}
        if not spoken:
            return
        for input_id, attempt, fault in await self._database.fetch(SQL.delivery_faults, [*spoken]):
            if attempt == spoken[input_id].attempts[-1].number:
                spoken[input_id].delivery_fault = fault
