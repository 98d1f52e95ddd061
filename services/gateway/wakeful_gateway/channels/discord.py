"""Discord as a channel, through discord.py."""

import asyncio
import io
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from http import HTTPStatus
from typing import Any, Literal

import discord
from discord.gateway import DiscordWebSocket, KeepAliveHandler
from discord.http import Route
from yarl import URL

from wakeful.limits import OPERATOR
from wakeful.settings import DiscordSettings
from wakeful.text import first_line
from wakeful_gateway.channels.interface import (
    Enclosure,
    Listener,
    Message,
    MisconfiguredError,
    Place,
    Post,
    RejectedError,
)
from wakeful_gateway.channels.lanes import Lanes

BAD_TOKEN = (
    "Discord refuses discord.token. Reset the token on the Bot page of the Developer Portal, "
    "set it, and run `wakeful restart`."
)
NO_INTENT = (
    "The Discord bot may not read messages. Switch on Message Content Intent on the Bot page of "
    "the Developer Portal, and run `wakeful restart`."
)
_AUTHENTICATION_FAILED = 4004
_MAY_NOT_REPLY = 160002
# How long after a server's arrival the next one is waited for. Later ones are caught up on.
SERVER_WAIT_SECONDS = 0.5
_PASSING = (HTTPStatus.UNAUTHORIZED, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)

# Or it warns at each start that libraries for voice are missing.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


class Discord(discord.Client):
    name = "discord"
    text_limit = 2000
    # 720 a day. At 1,000, Discord resets the token.
    connections_an_hour = 30
    typing_seconds = 8.0
    # Left alone, discord.py tries one address for ever, in silence and up to 17 minutes apart.
    patience_seconds = 30.0

    def __init__(self, settings: DiscordSettings) -> None:
        super().__init__(
            intents=_INTENTS, max_messages=None, guild_ready_timeout=SERVER_WAIT_SECONDS
        )
        # discord.py has no option for its addresses.
        Route.BASE = str(settings.api_url).rstrip("/")
        self._token = settings.token.get_secret_value()
        self._operator = int(settings.operator or 0)
        self._servers = set(map(int, settings.servers))
        self._channels = set(map(int, settings.channels))
        self._people = set(map(int, settings.users))
        self._usable = asyncio.Event()
        # discord.py keeps no archived threads.
        self._archived: dict[int, discord.Thread] = {}
        # Live messages, by the id of a room that discord.py does not know.
        self._strays: dict[int, list[discord.Message]] = {}
        self._look_ups = Lanes(self._look_up)
        self.has_operator = bool(self._operator)
        self.listings = [
            f"operator {self._operator}",
            *(f"server {server}" for server in self._servers),
            *(f"channel {channel}" for channel in self._channels),
            *(f"user {user}" for user in self._people),
        ]

    async def check(self) -> str:
        """Tries the token, the intents and the ids without connecting. Returns the bot's name."""
        with _setup_errors():
            async with self:
                await self.login(self._token)
                await self._check_ids()
        flags = self.application_flags
        if not (flags.gateway_message_content or flags.gateway_message_content_limited):
            raise MisconfiguredError(NO_INTENT)
        return str(self.user)

    async def _check_ids(self) -> None:
        """A wrong id is easily copied, and leaves the bot silent with nothing in the log."""
        if self.user and self._operator == self.user.id:
            raise MisconfiguredError("discord.operator is the bot's own id. Copy your own.")
        for channel in sorted(self._channels):
            try:
                await self.http.get_channel(channel)
            except (discord.NotFound, discord.Forbidden):
                raise MisconfiguredError(
                    f"discord.channels has {channel}, which is no channel that the bot can see. "
                    "A server's id goes in discord.servers."
                ) from None

    async def stay_connected(self, listener: Listener) -> None:
        self._listener = listener
        with _setup_errors():
            async with self, aclosing(self._look_ups):
                await self.login(self._token)
                _, url, _ = await self.http.get_bot_gateway()
                DiscordWebSocket.DEFAULT_GATEWAY = URL(url)
                await self._listen()

    async def _listen(self) -> None:
        try:
            async with asyncio.timeout(self.patience_seconds) as self._deadline:
                await self.connect()
        except (TimeoutError, AttributeError) as error:
            # discord.py tries to resume even when its first socket never opened.
            if isinstance(error, TimeoutError) or self.ws is None:
                raise ConnectionError("its gateway does not answer") from None
            raise

    async def close(self) -> None:
        # discord.py forgets the heartbeat of a socket whose handshake was cut short.
        for thread in threading.enumerate():
            if isinstance(thread, KeepAliveHandler) and thread.ws._connection is self._connection:
                thread.stop()
        await super().close()

    def position_at(self, time: datetime) -> int:
        return discord.utils.time_snowflake(time)

    async def places(self) -> AsyncIterator[Place]:
        await self._usable.wait()
        rooms: list[Any] = [one for g in self.guilds for one in (*g.channels, *g.threads)]
        for person in filter(None, {self._operator, *self._people}):
            with suppress(RejectedError), _rejections():
                rooms.append(await self.create_dm(discord.Object(person)))
        for room in rooms:
            if isinstance(room, discord.abc.Messageable) and (place := self._place(room)):
                yield place
        for room in rooms:
            if isinstance(room, discord.TextChannel | discord.ForumChannel) and self._place(room):
                with suppress(RejectedError), _rejections():
                    async for thread in room.archived_threads():
                        self._archived[thread.id] = thread
                        if place := self._place(thread):
                            yield place

    async def history(self, place: str, after: int) -> AsyncIterator[tuple[int, Message | None]]:
        with _rejections():
            room = await self._room(place)
            if room.guild and room.guild.me and room.guild.me.joined_at:
                after = max(after, self.position_at(room.guild.me.joined_at))
            if room.guild and (room.last_message_id or 0) <= after:
                return
            async for message in room.history(limit=None, after=discord.Object(after)):
                yield message.id, self._heard(message, self._place(room))

    async def post(self, place: str, post: Post, nonce: str) -> int:
        with _rejections():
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
        with _rejections():
            room = await self._room(place)
            async for message in room.history(limit=None, after=discord.Object(after)):
                if (message.author, message.content.strip(), len(message.attachments)) == wanted:
                    return int(message.id)
        return None

    async def show_typing(self, place: str) -> None:
        with _rejections():
            await (await self._room(place)).typing()

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        await super().before_identify_hook(shard_id, initial=initial)
        await self._listener.connecting()

    def dispatch(self, event: str, /, *arguments: Any, **options: Any) -> None:
        # discord.py's timer for `ready` outlives a client that closes early.
        if self.is_closed():
            return
        if event in ("connect", "resumed") and not self._deadline.expired():
            self._deadline.reschedule(None)
        elif event == "disconnect" and self._deadline.when() is None:
            self._deadline.reschedule(self.loop.time() + self.patience_seconds)
        super().dispatch(event, *arguments, **options)

    async def on_connect(self) -> None:
        self._usable.clear()
        self._listener.connected()

    async def on_ready(self) -> None:
        self._usable.set()

    async def on_guild_available(self, guild: discord.Guild) -> None:
        """A server that comes late, or back from an outage, may have been spoken in."""
        if self._usable.is_set():
            self._listener.connected()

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
        with suppress(RejectedError), _rejections():
            room = await self.fetch_channel(room_id)
        # That copy does not know of these messages.
        self._archived.pop(room_id, None)
        for message in self._strays.pop(room_id, ()):
            self._pass_on(message, room)

    def _pass_on(self, message: discord.Message, room: Any) -> None:
        if heard := self._heard(message, self._place(room, message.author)):
            self._listener.hear(heard)

    def _place(self, room: Any, person: discord.abc.User | None = None) -> Place | None:
        """None if the settings do not list it. A live DM is known only by its `person`."""
        if isinstance(room, discord.DMChannel):
            other = person or room.recipient
            if other and other.id == self._operator:
                return Place(OPERATOR, [f"operator {other.id}"], "your DM")
            if other and other.id in self._people:
                return Place(str(room.id), [f"user {other.id}"], f"DM with {other.id}")
        if getattr(room, "guild", None) is None:
            return None
        # Anyone may name a thread, so its name is no title.
        if isinstance(room, discord.Thread):
            ids, title = (room.id, room.parent_id), f"thread in #{room.parent or room.parent_id}"
        else:
            ids, title = (room.id, room.id), f"#{room.name}"
        listings = [f"server {room.guild.id}"] * (room.guild.id in self._servers)
        listings += [f"channel {each}" for each in ids if each in self._channels]
        return Place(str(room.id), listings, title) if listings else None

    async def _room(self, place: str) -> Any:
        await self._usable.wait()
        room: Any = None
        if place == OPERATOR and self._operator:
            return await self.create_dm(discord.Object(self._operator))
        if place.isdecimal():
            room = self.get_channel(int(place)) or self._archived.get(int(place))
            room = room or await self.fetch_channel(int(place))
        listed = self._place(room) if isinstance(room, discord.abc.Messageable) else None
        if not listed or listed.name != place:
            raise RejectedError("The Discord settings do not list that place.")
        return room

    def _heard(self, message: discord.Message, place: Place | None) -> Message | None:
        author = message.author
        if place is None or author == self.user or message.is_system():
            return None
        if place.private and (author.id != self._operator or message.webhook_id):
            return None
        if self._people and author.id not in (self._operator, *self._people):
            return None
        forwards = message.message_snapshots
        files = [*message.attachments, *(file for one in forwards for file in one.attachments)]
        return Message(
            place=place,
            position=message.id,
            kind=self._kind(message),
            author_id=str(author.id),
            author=author.display_name,
            from_bot=author.bot or bool(message.webhook_id),
            # Names and previews are other people's words, which the operator's must not carry.
            text=message.content if place.private else _readable(message),
            enclosures=[Enclosure(f.filename, f.size, partial(_download, f)) for f in files],
            forwarded="\n\n".join(one.content for one in forwards),
        )

    def _kind(self, message: discord.Message) -> Literal["mention", "reply", "dm", "ambient"]:
        if isinstance(message.channel, discord.DMChannel):
            return "dm"
        answered = message.reference and message.reference.resolved
        if isinstance(answered, discord.Message) and answered.author == self.user:
            return "reply"
        guild = message.guild
        roles = [guild.self_role, *(guild.me.roles if guild.me else ())] if guild else []
        if self.user in message.mentions or any(role in roles for role in message.role_mentions):
            return "mention"
        return "ambient"


def _readable(message: discord.Message) -> str:
    lines = [message.clean_content, *(f"[sticker: {one.name}]" for one in message.stickers)]
    if message.author.bot:
        lines += [text or "" for one in message.embeds for text in (one.title, one.description)]
    return "\n".join(filter(None, lines))


async def _download(attachment: discord.Attachment) -> bytes:
    with _rejections():
        return await attachment.read()


@contextmanager
def _rejections() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.status in _PASSING or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
        cause = first_line(error.text) or error.status
        raise RejectedError(f"Discord refused it: {cause} (code {error.code}).") from None


@contextmanager
def _setup_errors() -> Iterator[None]:
    try:
        yield
    except discord.LoginFailure:
        raise MisconfiguredError(BAD_TOKEN) from None
    except discord.PrivilegedIntentsRequired:
        raise MisconfiguredError(NO_INTENT) from None
    except discord.ConnectionClosed as error:
        if error.code == _AUTHENTICATION_FAILED:
            raise MisconfiguredError(BAD_TOKEN) from None
        raise
