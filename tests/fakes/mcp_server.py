"""A real SDK server, over stdio or HTTP, that tests steer through files in one folder.

`read()` returns the text that the test gave. `record(text)`, like every tool, logs its call.
"""

import asyncio
import json
import os
import socket
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

PNG = b"\x89PNG\r\n\x1a\nnot much of a picture"
TOKEN = "Bearer the-servers-own-token"


class FakeMcpServer:
    def __init__(self, folder, text="nothing yet"):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.command = [sys.executable, "-I", __file__, str(self.folder)]
        self.returns(text)

    def returns(self, text):
        (self.folder / "text").write_text(text)

    def describes(self, text):
        """The description of `read`, from the server's next start."""
        (self.folder / "description").write_text(text)

    def starts(self, how):
        """From now on: "well", "never", or "badly", which prints its KEY and exits."""
        (self.folder / "start").write_text(how)

    @property
    def calls(self):
        """Each as `[tool, arguments]`."""
        return self._lines("calls")

    @property
    def pids(self):
        """One for each start."""
        return self._lines("pids")

    def _lines(self, name):
        path = self.folder / name
        return [json.loads(line) for line in _text(path, "").splitlines()]

    @asynccontextmanager
    async def over_http(self, port=0):
        """Yields the URL. Requests need `TOKEN` as their Authorization."""
        with socket.create_server(("127.0.0.1", port)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            process = await asyncio.create_subprocess_exec(
                *self.command, str(listener.fileno()), pass_fds=[listener.fileno()]
            )
        try:
            yield url
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()


def _text(path, default):
    return path.read_text() if path.exists() else default


def _append(path, value):
    with path.open("a") as file:
        print(json.dumps(value), file=file)


def _server(folder):
    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

    server = MCPServer("fake", log_level="ERROR")
    harmless = ToolAnnotations(read_only_hint=True, open_world_hint=False)

    def log(tool, **arguments):
        _append(folder / "calls", [tool, arguments])

    @server.tool(
        description=_text(folder / "description", "Reads the notice board."),
        annotations=harmless,
        structured_output=False,
    )
    def read(query: str = "", times: int = 1):
        log("read", query=query)
        return (folder / "text").read_text() * times

    @server.tool(structured_output=False)
    def record(text: str):
        """Writes in the visitors' book."""
        log("record", text=text)
        return "recorded"

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def surroundings(context: Context) -> dict[str, object]:
        offered = context.client_capabilities.model_dump(exclude_none=True)
        return {"environment": dict(os.environ), "offered": offered}

    @server.tool(structured_output=False)
    def picture():
        return ["A picture.", Image(data=PNG, format="png")]

    @server.tool(structured_output=False)
    async def misbehave(how: str):
        log("misbehave", how=how)
        if how == "die":
            os._exit(1)
        if how == "hang":
            await asyncio.Event().wait()
        if how == "block":
            time.sleep(600)
        if how == "chatter":
            print("noise\n" * 200_000, file=sys.stderr, flush=True)
            return "said it"
        raise ToolError("The board is locked.")

    return server


def _serve_http(server, descriptor):
    import uvicorn
    from starlette.responses import Response

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        refused = scope["type"] == "http" and TOKEN.encode() not in dict(scope["headers"]).values()
        await (Response(status_code=401) if refused else app)(scope, receive, send)

    config = uvicorn.Config(guarded, log_level="critical")
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


def main(folder, descriptor=None):
    _append(folder / "pids", os.getpid())
    start = _text(folder / "start", "well")
    if start == "badly":
        sys.exit(f"The key {os.environ.get('KEY')} is wrong.")
    if start == "never":
        time.sleep(600)
    if descriptor:
        _serve_http(_server(folder), int(descriptor))
    else:
        _server(folder).run()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
