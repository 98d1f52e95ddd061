"""Delivers the speech of a channel's sessions. The journal is the queue."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from wakeful.database import Database, Queryable
from wakeful.journal.files import load_file
from wakeful.journal.reading import Reader
from wakeful.limits import OPERATOR
from wakeful.notices import raise_notice
from wakeful_gateway.channels import SQL
from wakeful_gateway.channels.courier import Courier
from wakeful_gateway.channels.interface import Post, RejectedError, session_of
from wakeful_gateway.channels.lanes import Lanes
from wakeful_gateway.channels.splitting import split
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.file_pb2 import Upload


class Outbox:
    def __init__(self, courier: Courier, database: Database, reader: Reader) -> None:
        self._courier = courier
        self._channel = courier.channel
        self._database = database
        self._reader = reader
        self._prefix = session_of(self._channel, "")
        self._speaking = Lanes(self._speak)
        self._typing = Lanes(self._type)

    async def sweep(self) -> None:
        for (session,) in await self._database.fetch(SQL.unfinished_outboxes, self._prefix):
            self.wake(session)

    def wake(self, session: str) -> None:
        if session.startswith(self._prefix):
            self._speaking.wake(session)
            self._typing.wake(session)

    async def aclose(self) -> None:
        await asyncio.gather(self._speaking.aclose(), self._typing.aclose())

    async def _type(self, session: str) -> None:
        while await self._database.fetch(SQL.turn_runs, session):
            with suppress(RejectedError):
                await self._channel.show_typing(session.removeprefix(self._prefix))
            await asyncio.sleep(self._channel.typing_seconds)

    async def _speak(self, session: str) -> None:
        while rows := await self._database.fetch(SQL.outbox, session):
            (row,) = rows
            if row["seq"] is None:
                if row["last_seq"] > row["done_seq"]:
                    await self._database.fetch(SQL.advance_outbox, row["id"], row["last_seq"], "")
                return
            await self._deliver(session, row)

    async def _deliver(self, session: str, row: Any) -> None:
        event, key, fault = Event.FromString(row["payload"]), row["hash"].hex(), ""
        place = session.removeprefix(self._prefix)
        try:
            if row["private"] and place != OPERATOR:
                raise RejectedError("A private session speaks only to the operator.")
            await self._courier.deliver(key, place, await self._parts(row, event))
        except RejectedError as error:
            fault = str(error)
        async with self._database.transaction() as transaction:
            if await transaction.fetch(SQL.advance_outbox, row["id"], row["seq"], key) and fault:
                await _record_fault(transaction, session, event, fault)

    async def _parts(self, row: Any, event: Event) -> list[Post]:
        # To show a preview, the service fetches the link, and so whatever the model put in it.
        previews = row["private"] and row["clean"] and event.HasField("spoke")
        texts = split(event.spoke.text or event.relayed.text, self._channel.text_limit)
        parts = [Post(text, previews=previews) for text in texts]
        # Apart from the text, which should arrive even if they are too large.
        if files := [
            Upload(name=file.name, data=await load_file(self._database, row["id"], file.sha256))
            for file in event.spoke.files
        ]:
            parts.append(Post(files=files))
        if parts:
            parts[0] = replace(parts[0], reply_to=await self._asker(event, row["seq"]))
        return parts

    async def _asker(self, event: Event, seq: int) -> int | None:
        """The latest message that called on the agent and has had no answer before this one."""
        answered = [self._reader.input(answer.input_id) for answer in event.spoke.answers]
        calls = (f"{self._prefix}mention", f"{self._prefix}reply")
        return max(
            (
                int(found.request_id)
                for found in await asyncio.gather(*answered)
                if found.source in calls
                and found.sender.startswith(f"{self._channel.name}:")
                and all(speech.seq >= seq for speech in found.speech)
            ),
            default=None,
        )


async def _record_fault(transaction: Queryable, session: str, event: Event, fault: str) -> None:
    ids = [answer.input_id for answer in event.spoke.answers]
    attempts = [answer.attempt for answer in event.spoke.answers]
    await transaction.fetch(SQL.add_delivery_faults, ids, attempts, session, fault)
    text = f"What the agent said in {session} was not delivered. {fault}"
    await raise_notice(transaction, text, session=session, input_id=ids[-1] if ids else "")
