"""One configured server: its pin, its connection, and what became of each call."""

import asyncio
import logging
from typing import Any

from mcp import MCPError
from mcp.shared.exceptions import RequestTimeoutError, SessionNotFoundError
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult

from wakeful.errors import RefusedError, UnavailableError
from wakeful.home import Home
from wakeful.sections.tools import McpServer
from wakeful.text import first_line
from wakeful_turns.tools.declaring import OutcomeUnknownError, ToolError
from wakeful_turns.tools.mcp.connection import Connection, fetch_tools
from wakeful_turns.tools.mcp.pins import Pin, PinnedTool

log = logging.getLogger(__name__)


class Server:
    def __init__(self, name: str, settings: McpServer, home: Home) -> None:
        self.name, self.settings = name, settings
        self.tools: list[PinnedTool] = []
        self.fault = ""
        self._home = home
        self._finding = True
        self._late = False
        # Every session's calls share the connection. The lock is for checking and replacing it.
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()

    async def find_tools(self) -> None:
        """From the pin. Only a server that has none is contacted."""
        pin = Pin(self._home, self.name, self.settings)
        try:
            if (tools := pin.read()) is None:
                tools = await fetch_tools(self.name, self.settings, self._home)
                pin.write(tools)
        except UnavailableError as error:
            self._report(f"cannot be reached: {error}", f"{self._check}, then `wakeful restart`.")
        except RefusedError as error:
            self._report("has no pinned tools", str(error))
        else:
            if self._late:
                self._report("answered after the start", "For its tools, run `wakeful restart`.")
            else:
                self.tools = tools
        self._finding = False

    def stop_waiting(self) -> None:
        """Kernels get their functions once, so tools that come later wait for the next start."""
        if self._finding:
            self._late = True
            self._report("has not listed its tools yet", f"{self._check}, then `wakeful restart`.")

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        """Sends it at most once."""
        connection = await self._connected()
        try:
            # Through the session, since `Client.call_tool` would send some calls again.
            return await connection.client.session.call_tool(tool, arguments, self.settings.seconds)
        except Exception as error:
            raise self._failure(connection, error) from None

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()
            self._connection = None

    def _failure(self, connection: Connection, error: Exception) -> Exception:
        if isinstance(error, MCPError) and (
            isinstance(error, SessionNotFoundError)
            or error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
        ):
            return ToolError(f"{self._subject} refused the call: {first_line(error.message, 2000)}")
        if isinstance(error, RequestTimeoutError):
            what = f"did not answer within {self.settings.seconds:g} s"
            self._report(what, f"If it needs longer, raise mcp.servers.{self.name}.seconds.")
        elif type(error) is MCPError:
            # An internal error, or a proxy's, does not say how far the call got.
            what = f"failed during the call: {first_line(error.message, 2000).rstrip('.')}"
        else:
            what = "ended or broke off during the call"
            self._report(f"{what}: {connection.explain(error)}", "The next call starts it again.")
        return OutcomeUnknownError(f"{self._subject} {what}. The call may have taken effect.")

    async def _connected(self) -> Connection:
        async with self._connecting:
            if self._connection and not await self._answers(self._connection):
                await self.close()
            # It is kept before it opens, so a caller that is cancelled leaves nothing behind.
            connection = self._connection or Connection(self.name, self.settings, self._home)
            self._connection = connection
            try:
                await connection.opened()
            except UnavailableError as error:
                self._connection = None
                self._report(f"cannot be reached: {error}", f"{self._check}.")
                # The cause may quote the server's stderr, which is for the operator alone.
                raise ToolError(
                    f"{self._subject} cannot be reached, so nothing was sent. The next call tries "
                    "again. The operator can see why with `wakeful status`."
                ) from None
            if connection.tools == self.tools:
                self.fault = ""
            else:
                self._report("has changed its tools", f"Run `wakeful mcp refresh {self.name}`.")
            return connection

    async def _answers(self, connection: Connection) -> bool:
        """Asked before each call, so that a death while idle leaves no outcome in doubt."""
        try:
            await connection.opened()
            async with asyncio.timeout(self.settings.seconds):
                await connection.client.list_tools()  # Not every protocol version has a ping.
        except Exception:
            return False
        return True

    @property
    def _subject(self) -> str:
        return f"The MCP server {self.name}"

    @property
    def _check(self) -> str:
        return f"Check [mcp.servers.{self.name}] in {self._home.config}"

    def _report(self, what: str, fix: str) -> None:
        fault = f"{self._subject} {what}. {fix}"
        if fault != self.fault:
            log.warning("%s", fault)
        self.fault = fault
