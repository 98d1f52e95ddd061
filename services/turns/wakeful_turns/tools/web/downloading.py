"""`web.download`."""

import asyncio
from functools import partial
from typing import Any

from wakeful.sandbox import write_file
from wakeful.sections.tools import WebSettings
from wakeful_turns.tools.declaring import Arguments, Done, Permit, Plan, Scope, Tool, declared
from wakeful_turns.tools.web import placing, programs
from wakeful_turns.tools.web.addresses import Guard
from wakeful_turns.tools.web.answers import MEBIBYTE, source_of
from wakeful_turns.tools.web.requesting import Client, Request

_RAISE_LIMIT = "The operator can raise web.download_mb."


class Download(Arguments):
    url: str
    path: str | None = None


DOWNLOAD = declared("web.download", Download)


def download_tool(settings: WebSettings, guard: Guard, client: Client) -> Tool:
    async def plan(scope: Scope, call: Download) -> Plan:
        url = guard.admit(scope, call.url)
        path = call.path
        if path is not None:
            name = placing.name_in(url, "download") if path.endswith("/") else ""
            path = placing.relative_path(scope, path + name)
        summary = f"Download {url}" + (f" to {path}" if path else "")
        arguments = {"url": url, "path": path}
        return Plan("write", summary, arguments, urls=[url], bare=True, taint=source_of(url))

    async def perform(scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        # Some servers call a .tar.gz "gzip-encoded" if they may, and it would be saved unpacked.
        request = Request(arguments["url"], headers={"Accept-Encoding": "identity"})
        async with programs.staging(scope.workspace) as folder:
            with (folder / "download").open("w+b") as file:
                async with client.open(scope, permit, request, settings.download_seconds) as answer:
                    async for chunk in answer.chunks(settings.download_mb, _RAISE_LIMIT):
                        await asyncio.to_thread(file.write, chunk)
                file.seek(0)
                name = placing.name_in(request.url, "download")
                path = arguments["path"] or await asyncio.to_thread(placing.free_name, scope, name)
                chunks = iter(partial(file.read, MEBIBYTE), b"")
                await placing.place(partial(write_file, scope.workspace, path, chunks))
        return Done(path, answer.taint)

    return DOWNLOAD.tool(plan, perform)
