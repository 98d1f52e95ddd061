"""The tools that reach the network: pages, files, repositories and packages."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeful.sections.tools import PackagesSettings, WebSettings
from wakeful_turns.tools.declaring import Tool
from wakeful_turns.tools.web.addresses import Guard, Resolve, look_up
from wakeful_turns.tools.web.cloning import clone_tool
from wakeful_turns.tools.web.downloading import download_tool
from wakeful_turns.tools.web.fetching import fetch_tool
from wakeful_turns.tools.web.installing import install_tool
from wakeful_turns.tools.web.requesting import Client


@asynccontextmanager
async def web_tools(
    web: WebSettings, packages: PackagesSettings, *, resolve: Resolve = look_up
) -> AsyncIterator[list[Tool]]:
    guard = Guard(web.allow_hosts, resolve)
    client = Client(web, guard)
    yield [
        fetch_tool(web, guard, client),
        download_tool(web, guard, client),
        clone_tool(web, guard),
        install_tool(packages),
    ]
