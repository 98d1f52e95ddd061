"""Discord as a channel, through discord.py."""

from wakeful_gateway.channels.discord.channel import Discord

__all__ = ["Discord"]
