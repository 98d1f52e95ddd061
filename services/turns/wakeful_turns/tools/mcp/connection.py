"""One connection to a server, through the SDK."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TextIO

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import Tool
from pydantic import SecretStr

from wakeful.errors import UnavailableError
from wakeful.home import Home
from wakeful.sections.tools import McpServer
from wakeful.text import Redactor, first_line
from wakeful_turns.tools.mcp import tether
from wakeful_turns.tools.mcp.pins import PinnedTool, without_hidden

MAX_TOOLS = 1000
MAX_LIST_BYTES = 4 << 20
# Long enough for `npx` or `uvx` to fetch a server first.
START_SECONDS = 120.0
_MAX_EVENT_BYTES = 48 << 20
_STDERR_TAIL_BYTES = 8192

# The SDK logs a traceback for each stray line that a server prints, and httpx2 each request.
for _logger in ("mcp", "client", "httpx2"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)


class Connection:
    """The SDK's contexts must be left by the task that entered them, so one task holds them."""

    client: Client
    tools: list[PinnedTool]

    def __init__(self, name: str, server: McpServer, home: Home) -> None:
        self._server = server
        self._folder = home.path / "mcp" / name
        self._stderr = b""
        self._refusal = ""
        self._opened = asyncio.Event()
        self._closing = asyncio.Event()
        self._deadline = asyncio.timeout(START_SECONDS)
        self._failure: Exception | None = None
        self._holder = asyncio.create_task(self._hold())

    async def opened(self) -> None:
        """Raises `UnavailableError`, whose cause may quote the server."""
        await self._opened.wait()
        if self._failure:
            raise UnavailableError(self.explain(self._failure))

    async def close(self) -> None:
        if not self._opened.is_set():
            # Cancelling the task itself would also cut short the SDK's ending of the process.
            await asyncio.sleep(0)
            with suppress(RuntimeError):  # It has just expired or opened.
                self._deadline.reschedule(0)
        self._closing.set()
        await asyncio.wait([self._holder])

    def explain(self, error: BaseException) -> str:
        """One line for the operator, without the server's secrets."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            cause = "it did not answer in time"
        elif isinstance(error, ConnectionClosedError):
            cause = str(error.__cause__ or "") or "it ended"
        elif isinstance(error, MCPError):
            cause = self._refusal or error.message
        else:
            cause = str(error) or type(error).__name__
        if last := self._stderr.decode(errors="replace").strip().rpartition("\n")[2]:
            cause += f", and last wrote: {last}"
        secrets = [*_revealed(self._server.env).values(), *_revealed(self._server.headers).values()]
        words = [word for secret in secrets for word in secret.split()]
        return first_line(without_hidden(Redactor([*secrets, *words])(cause)), 400).rstrip(".")

    async def _hold(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with self._deadline:
                    self.client = await stack.enter_async_context(self._connected())
                    self.tools = await _list_tools(self.client)
                self._opened.set()
                await self._closing.wait()
        except Exception as error:
            self._failure = error
        finally:
            self._opened.set()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        server = self._server
        if bool(server.command) == bool(server.url):
            raise ValueError("it needs either a command or a url")
        async with AsyncExitStack() as stack:
            if server.url:
                http = httpx2.AsyncClient(
                    headers=_revealed(server.headers),
                    timeout=httpx2.Timeout(None, connect=server.seconds),
                    event_hooks={"response": [self._note_status]},
                )
                transport = streamable_http_client(
                    server.url,
                    http_client=await stack.enter_async_context(http),
                    max_sse_event_size=_MAX_EVENT_BYTES,
                    keep_open_on_network_error=True,
                )
            else:
                stderr = stack.enter_context(self._stderr_pipe())
                transport = stdio_client(_process(server, self._folder), stderr)
            # With no callbacks, it offers no sampling, roots or elicitation.
            client = Client(transport, cache=None, validate_tool_results=False)
            yield await stack.enter_async_context(client)

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors leave the status out, and a 401 is what the operator needs to see."""
        if response.request.method == "POST":
            self._refusal = f"it answered HTTP {response.status_code}" if response.is_error else ""

    @contextmanager
    def _stderr_pipe(self) -> Iterator[TextIO]:
        """Only its end is kept, to explain a failure."""
        reading, writing = os.pipe()
        os.set_blocking(reading, False)

        def drain() -> None:
            with suppress(BlockingIOError):
                self._stderr = (self._stderr + os.read(reading, 1 << 16))[-_STDERR_TAIL_BYTES:]

        loop = asyncio.get_running_loop()
        loop.add_reader(reading, drain)
        with os.fdopen(writing, "w") as pipe:
            try:
                yield pipe
            finally:
                drain()
                loop.remove_reader(reading)
                os.close(reading)


async def fetch_tools(name: str, server: McpServer, home: Home) -> list[PinnedTool]:
    """Connects only for this. Raises `UnavailableError`."""
    connection = Connection(name, server, home)
    try:
        await connection.opened()
        return connection.tools
    finally:
        await connection.close()


def _process(server: McpServer, folder: Path) -> StdioServerParameters:
    """To `env` the SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER."""
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    return StdioServerParameters(
        command=sys.executable,
        args=["-I", "-S", tether.__file__, str(os.getpid()), *server.command],
        env=_revealed(server.env),
        cwd=folder,
    )


def _revealed(secrets: dict[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in secrets.items()}


async def _list_tools(client: Client) -> list[PinnedTool]:
    tools: dict[str, PinnedTool] = {}
    cursor, size = None, 0
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        size += len(page.model_dump_json(exclude_none=True))
        if len(tools) + len(page.tools) > MAX_TOOLS or size > MAX_LIST_BYTES:
            break
        tools |= {tool.name: _pinned(tool) for tool in page.tools}
        if not (cursor := page.next_cursor):
            return [tools[name] for name in sorted(tools)]
    raise ValueError(f"its list is over {MAX_TOOLS:,} tools or {MAX_LIST_BYTES >> 20} MiB")


def _pinned(tool: Tool) -> PinnedTool:
    hints = tool.annotations
    return PinnedTool(
        name=tool.name,
        description=without_hidden(tool.description or ""),
        input_schema=tool.input_schema,
        hints_read=bool(hints and hints.read_only_hint and hints.open_world_hint is False),
    )
