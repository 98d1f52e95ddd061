"""Whom the settings let the bot hear, and what it hears of a message."""

from functools import partial
from typing import Any, Literal

import discord

from wakeful.limits import OPERATOR
from wakeful.settings import DiscordSettings
from wakeful_gateway.channels.discord.errors import rejections
from wakeful_gateway.channels.interface import Enclosure, Message, Place

Bot = discord.ClientUser | None


class Audience:
    def __init__(self, settings: DiscordSettings) -> None:
        self.operator = int(settings.operator or 0)
        self._servers = set(map(int, settings.servers))
        self._channels = set(map(int, settings.channels))
        self.people = set(map(int, settings.users))
        self.listings = [
            f"operator {self.operator}",
            *(f"server {server}" for server in self._servers),
            *(f"channel {channel}" for channel in self._channels),
            *(f"user {user}" for user in self.people),
        ]

    def place(self, room: Any, person: discord.abc.User | None = None) -> Place | None:
        """None if the settings do not list it. A live DM is known only by its `person`."""
        if isinstance(room, discord.DMChannel):
            other = person or room.recipient
            if other and other.id == self.operator:
                return Place(OPERATOR, [f"operator {other.id}"], "your DM")
            if other and other.id in self.people:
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

    def heard(self, message: discord.Message, place: Place | None, bot: Bot) -> Message | None:
        author = message.author
        if place is None or author == bot or message.is_system():
            return None
        if place.private and (author.id != self.operator or message.webhook_id):
            return None
        if self.people and author.id not in (self.operator, *self.people):
            return None
        forwards = message.message_snapshots
        files = [*message.attachments, *(file for one in forwards for file in one.attachments)]
        return Message(
            place=place,
            position=message.id,
            kind=_kind(message, bot),
            author_id=str(author.id),
            author=author.display_name,
            from_bot=author.bot or bool(message.webhook_id),
            # Names and previews are other people's words, which the operator's must not carry.
            text=message.content if place.private else _readable(message),
            enclosures=[Enclosure(f.filename, f.size, partial(_download, f)) for f in files],
            forwarded="\n\n".join(one.content for one in forwards),
        )


def _kind(message: discord.Message, bot: Bot) -> Literal["mention", "reply", "dm", "ambient"]:
    if isinstance(message.channel, discord.DMChannel):
        return "dm"
    answered = message.reference and message.reference.resolved
    if isinstance(answered, discord.Message) and answered.author == bot:
        return "reply"
    guild = message.guild
    roles = [guild.self_role, *(guild.me.roles if guild.me else ())] if guild else []
    if bot in message.mentions or any(role in roles for role in message.role_mentions):
        return "mention"
    return "ambient"


def _readable(message: discord.Message) -> str:
    lines = [message.clean_content, *(f"[sticker: {one.name}]" for one in message.stickers)]
    if message.author.bot:
        lines += [text or "" for one in message.embeds for text in (one.title, one.description)]
    return "\n".join(filter(None, lines))


async def _download(attachment: discord.Attachment) -> bytes:
    with rejections():
        return await attachment.read()
