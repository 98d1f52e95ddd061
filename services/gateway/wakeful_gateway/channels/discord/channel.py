"""`Channel`, in Discord's terms."""

import io
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import discord

from wakeful.limits import OPERATOR
from wakeful.settings import DiscordSettings
from wakeful_gateway.channels.discord.audience import Audience
from wakeful_gateway.channels.discord.connection import Connection
from wakeful_gateway.channels.discord.errors import rejections
from wakeful_gateway.channels.interface import Message, Place, Post, RejectedError
from wakeful_gateway.channels.lanes import Lanes

_MAY_NOT_REPLY = 160002


class Discord(Connection):
    name = "discord"
    text_limit = 2000
    # 720 a day. At 1,000, Discord resets the token.
    connections_an_hour = 30
    typing_seconds = 8.0

    def __init__(self, settings: DiscordSettings) -> None:
        super().__init__(settings)
        self._audience = Audience(settings)
        self.has_operator = bool(self._audience.operator)
        self.listings = self._audience.listings
        # discord.py keeps no archived threads.
        self._archived: dict[int, discord.Thread] = {}
        # Live messages, by the id of a room that discord.py does not know.
        self._strays: dict[int, list[discord.Message]] = {}
        self._look_ups = Lanes(self._look_up)

    async def close(self) -> None:
        await self._look_ups.aclose()
        await super().close()

    def position_at(self, time: datetime) -> int:
        return discord.utils.time_snowflake(time)

    async def places(self) -> AsyncIterator[Place]:
        await self._usable.wait()
        rooms: list[Any] = [one for g in self.guilds for one in (*g.channels, *g.threads)]
        for person in filter(None, {self._audience.operator, *self._audience.people}):
            with suppress(RejectedError), rejections():
                rooms.append(await self.create_dm(discord.Object(person)))
        for room in rooms:
            if isinstance(room, discord.abc.Messageable) and (place := self._audience.place(room)):
                yield place
        for room in rooms:
            if isinstance(
                room, discord.TextChannel | discord.ForumChannel
            ) and self._audience.place(room):
                with suppress(RejectedError), rejections():
                    async for thread in room.archived_threads():
                        self._archived[thread.id] = thread
                        if place := self._audience.place(thread):
                            yield place

    async def history(self, place: str, after: int) -> AsyncIterator[tuple[int, Message | None]]:
        with rejections():
            room = await self._room(place)
            if room.guild and room.guild.me and room.guild.me.joined_at:
                after = max(after, self.position_at(room.guild.me.joined_at))
            if room.guild and (room.last_message_id or 0) <= after:
                return
            async for message in room.history(limit=None, after=discord.Object(after)):
                yield (
                    message.id,
                    self._audience.heard(message, self._audience.place(room), self.user),
                )

    async def post(self, place: str, post: Post, nonce: str) -> int:
        with rejections():
            room = await self._room(place)
            answered = post.reply_to and discord.MessageReference(
                message_id=post.reply_to, channel_id=room.id, fail_if_not_exists=False
            )
            try:
                sent = await room.send(
                    post.text or None,
                    files=[discord.File(io.BytesIO(f.data), f.name) for f in post.files] or None,
                    nonce=nonce,
                    reference=answered,
                    allowed_mentions=discord.AllowedMentions.none(),
                    mention_author=bool(answered),
                    suppress_embeds=not post.previews,
                )
            except discord.HTTPException as error:
                # A reply needs the permission to read history, and a plain post does not.
                if answered and error.code == _MAY_NOT_REPLY:
                    return await self.post(place, replace(post, reply_to=None), nonce)
                raise
        return int(sent.id)

    async def find(self, place: str, post: Post, after: int) -> int | None:
        wanted = self.user, post.text.strip(), len(post.files)
        with rejections():
            room = await self._room(place)
            async for message in room.history(limit=None, after=discord.Object(after)):
                if (message.author, message.content.strip(), len(message.attachments)) == wanted:
                    return int(message.id)
        return None

    async def show_typing(self, place: str) -> None:
        with rejections():
            await (await self._room(place)).typing()

    async def on_message(self, message: discord.Message) -> None:
        """It awaits nothing, so messages keep their order."""
        room = message.channel
        if isinstance(room, discord.PartialMessageable) or room.id in self._strays:
            self._strays.setdefault(room.id, []).append(message)
            self._look_ups.wake(room.id)
        else:
            self._pass_on(message, room)

    async def _look_up(self, room_id: int) -> None:
        room = None
        with suppress(RejectedError), rejections():
            room = await self.fetch_channel(room_id)
        # That copy does not know of these messages.
        self._archived.pop(room_id, None)
        for message in self._strays.pop(room_id, ()):
            self._pass_on(message, room)

    def _pass_on(self, message: discord.Message, room: Any) -> None:
        place = self._audience.place(room, message.author)
        if heard := self._audience.heard(message, place, self.user):
            self._listener.hear(heard)

    async def _room(self, place: str) -> Any:
        await self._usable.wait()
        room: Any = None
        if place == OPERATOR and self._audience.operator:
            return await self.create_dm(discord.Object(self._audience.operator))
        if place.isdecimal():
            room = self.get_channel(int(place)) or self._archived.get(int(place))
            room = room or await self.fetch_channel(int(place))
        listed = self._audience.place(room) if isinstance(room, discord.abc.Messageable) else None
        if not listed or listed.name != place:
            raise RejectedError("The Discord settings do not list that place.")
        return room
