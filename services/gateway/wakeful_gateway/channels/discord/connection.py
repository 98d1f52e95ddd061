"""The bot's connection: discord.py's client, made to give up in time and to close cleanly."""

import asyncio
import threading
from typing import Any

import discord
from discord.gateway import DiscordWebSocket, KeepAliveHandler
from discord.http import Route
from yarl import URL

from wakeful.settings import DiscordSettings
from wakeful_gateway.channels.discord.errors import NO_INTENT, setup_errors
from wakeful_gateway.channels.interface import Listener, MisconfiguredError

# How long after a server's arrival the next one is waited for. Later ones are caught up on.
SERVER_WAIT_SECONDS = 0.5
_INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)

# Or it warns at each start that libraries for voice are missing.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


class Connection(discord.Client):
    # Left alone, discord.py tries one address for ever, in silence and up to 17 minutes apart.
    patience_seconds = 30.0

    def __init__(self, settings: DiscordSettings) -> None:
        super().__init__(
            intents=_INTENTS, max_messages=None, guild_ready_timeout=SERVER_WAIT_SECONDS
        )
        # discord.py has no option for its addresses.
        Route.BASE = str(settings.api_url).rstrip("/")
        self._settings = settings
        self._token = settings.token.get_secret_value()
        # Set while discord.py knows the servers and their channels.
        self._usable = asyncio.Event()

    async def check(self) -> str:
        """Tries the token, the intents and the ids without connecting. Returns the bot's name."""
        with setup_errors():
            async with self:
                await self.login(self._token)
                await self._check_ids()
        flags = self.application_flags
        if not (flags.gateway_message_content or flags.gateway_message_content_limited):
            raise MisconfiguredError(NO_INTENT)
        return str(self.user)

    async def _check_ids(self) -> None:
        """A wrong id is easily copied, and leaves the bot silent with nothing in the log."""
        if self.user and int(self._settings.operator or 0) == self.user.id:
            raise MisconfiguredError("discord.operator is the bot's own id. Copy your own.")
        for channel in sorted(map(int, self._settings.channels)):
            try:
                await self.http.get_channel(channel)
            except (discord.NotFound, discord.Forbidden):
                raise MisconfiguredError(
                    f"discord.channels has {channel}, which is no channel that the bot can see. "
                    "A server's id goes in discord.servers."
                ) from None

    async def stay_connected(self, listener: Listener) -> None:
        self._listener = listener
        with setup_errors():
            async with self:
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
