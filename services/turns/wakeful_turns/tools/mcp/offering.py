"""Decides, as Wakeful starts, which tools each configured server offers."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wakeful.home import Home
from wakeful.sections.tools import McpSettings
from wakeful.tasks import cancel_all
from wakeful_turns.tools.declaring import Tool

if TYPE_CHECKING:
    from wakeful_turns.tools.mcp.server import Server

# How long the start waits for servers that have no pin yet.
FIRST_CONTACT_SECONDS = 10.0


@dataclass(frozen=True)
class McpTools:
    tools: list[Tool]
    _servers: Sequence["Server"] = ()

    def faults(self) -> list[str]:
        """What was wrong at each server's last contact, with the fix. It contacts none."""
        return [server.fault for server in self._servers if server.fault]


@asynccontextmanager
async def mcp_tools(settings: McpSettings, home: Home) -> AsyncIterator[McpTools]:
    if not settings.servers:
        yield McpTools([])
        return
    # The SDK is slow to import, and most installations have no server.
    from wakeful_turns.tools.mcp.calls import tools_of
    from wakeful_turns.tools.mcp.server import Server

    servers = [Server(name, each, home) for name, each in settings.servers.items()]
    pinning = [asyncio.create_task(server.find_tools()) for server in servers]
    try:
        await asyncio.wait(pinning, timeout=FIRST_CONTACT_SECONDS)
        for server in servers:
            server.stop_waiting()
        yield McpTools(tools_of(servers), servers)
    finally:
        await cancel_all(pinning)
        await asyncio.gather(*(server.close() for server in servers))
