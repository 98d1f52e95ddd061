"""Admits what is said in a channel: once, in order, and whether or not it was heard live."""

import asyncio
import logging
from contextlib import suppress

from wakeful import limits
from wakeful.database import Database
from wakeful.errors import ConflictError, InvalidError, OverloadedError, RefusedError, WakefulError
from wakeful.notices import raise_notice
from wakeful.text import well_formed
from wakeful_gateway.admission import Admission
from wakeful_gateway.channels import SQL
from wakeful_gateway.channels.interface import Channel, Message, Place, RejectedError, session_of
from wakeful_gateway.channels.lanes import Lanes
from wakeful_gateway.channels.verdicts import Verdicts
from wakeful_protos.admission.v1.admission_pb2 import Submission
from wakeful_protos.journal.v1.attention_pb2 import Origin
from wakeful_protos.journal.v1.file_pb2 import Upload

log = logging.getLogger(__name__)

# For each place. More are left in its history, and fetched from there.
_MOST_WAITING = 1000
# Messages whose files are in memory at one time.
_MOST_DOWNLOADS = 4
_TRIES = 3
_RETRY_SECONDS = 1


class Intake:
    def __init__(
        self, channel: Channel, database: Database, admission: Admission, verdicts: Verdicts
    ) -> None:
        self._channel = channel
        self._database = database
        self._admission = admission
        self._verdicts = verdicts
        # Live messages, by position.
        self._waiting: dict[Place, dict[int, Message]] = {}
        # Where nothing is missing before them. Only there may one of them move the cursor.
        self._caught_up: set[Place] = set()
        self._downloads = asyncio.Semaphore(_MOST_DOWNLOADS)
        self._places = Lanes(self._take)
        self._surveys = Lanes(self._survey)

    def catch_up(self) -> None:
        self._caught_up.clear()
        self._surveys.wake(self._channel.name)

    def hear(self, message: Message) -> None:
        waiting = self._waiting.setdefault(message.place, {})
        if len(waiting) < _MOST_WAITING:
            waiting[message.position] = message
        else:
            self._caught_up.discard(message.place)
        self._places.wake(message.place)

    async def aclose(self) -> None:
        await asyncio.gather(self._surveys.aclose(), self._places.aclose())

    async def _survey(self, _: str) -> None:
        async for place in self._channel.places():
            self._places.wake(place)

    async def _take(self, place: Place) -> None:
        waiting = self._waiting.setdefault(place, {})
        try:
            while waiting or place not in self._caught_up:
                if place in self._caught_up:
                    await self._accept(waiting[min(waiting)])
                else:
                    self._caught_up.add(place)
                    await self._back_fill(place)
        except Exception:
            self._caught_up.discard(place)
            raise
        del self._waiting[place]

    async def _back_fill(self, place: Place) -> None:
        session = session_of(self._channel, place.name)
        ((start,),) = await self._database.fetch(
            SQL.heard_until, self._channel.name, place.listings, session
        )
        position = start
        try:
            async for position, message in self._channel.history(place.name, start):  # noqa: B007
                if message:
                    await self._accept(message)
        except RejectedError as error:
            log.info("The history of %s cannot be read. %s", session, error)
        if position > start:
            await self._database.fetch(SQL.hear, session, position)

    async def _accept(self, message: Message) -> None:
        session = session_of(self._channel, message.place.name)
        try:
            if not await self._verdicts.obey(message):
                await self._admit(session, message)
        except ConflictError:
            pass  # It was admitted before, and has been edited since.
        except OverloadedError:
            text = f"{session} is full. Its new messages wait until some of its inputs have ended."
            await raise_notice(self._database, text, session=session)
            raise
        except (InvalidError, RefusedError) as error:
            text = f"A message in {session} was not admitted. {error}"
            await raise_notice(self._database, text, session=session)
        await self._database.fetch(SQL.hear, session, message.position)
        self._waiting[message.place].pop(message.position, None)

    async def _admit(self, session: str, message: Message) -> None:
        name, message_id = self._channel.name, str(message.position)
        submission = Submission(
            session=session,
            request_id=message_id,
            text=well_formed(message.text),
            source=limits.OPERATOR if message.place.private else f"{name}.{message.kind}",
            sender=f"{name}:{message.author_id}",
            title=message.place.title,
            origin=Origin(
                author=well_formed(message.author), from_bot=message.from_bot, message_id=message_id
            ),
        )
        # As a file, it is untrusted even where the text is the operator's.
        if message.forwarded:
            submission.files.add(name="forwarded.txt", data=well_formed(message.forwarded).encode())
        if message.enclosures:
            async with self._downloads:
                await _enclose(submission, message)
                await self._submit(submission)
        elif submission.text.strip() or submission.files:
            await self._submit(submission)

    async def _submit(self, submission: Submission) -> None:
        """An outage passes, but a message that makes admission fail each time never will."""
        for tries_left in reversed(range(_TRIES)):
            try:
                await self._admission.admit(submission)
                return
            except WakefulError as error:
                if error.code != WakefulError.code:
                    raise
                if not tries_left:
                    raise RefusedError(str(error)) from None
            await asyncio.sleep(_RETRY_SECONDS)


async def _enclose(submission: Submission, message: Message) -> None:
    sizes = [len(file.data) for file in submission.files]
    left_out = len(message.enclosures)
    for enclosure in message.enclosures:
        with suppress(InvalidError, RejectedError):
            limits.check_files([*sizes, enclosure.size])
            data = await enclosure.read()
            limits.check_files([*sizes, len(data)])
            submission.files.append(Upload(name=well_formed(enclosure.name), data=data))
            sizes.append(len(data))
            left_out -= 1
    if left_out:
        submission.text += f"\n[Attachments left out, as too large or gone: {left_out}]"
