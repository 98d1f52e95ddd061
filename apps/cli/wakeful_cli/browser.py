"""The `open` command."""

import os
import sys
import webbrowser

from wakeful import Client
from wakeful_cli import terminal
from wakeful_protos.gateway.v1.operator_pb2 import CreateSignInLinkRequest, CreateSignInLinkResponse


async def sign_in_link(client: Client) -> str:
    link: str = (await client.call("CreateSignInLink", CreateSignInLinkRequest())).url
    return link


async def open_console(client: Client, as_json: bool) -> None:
    link = await sign_in_link(client)
    if as_json:
        terminal.json(CreateSignInLinkResponse(url=link))
        return
    terminal.out(link)
    if not (_has_browser() and webbrowser.open(link)):
        terminal.err("Open this link in a browser. It works once.")


def _has_browser() -> bool:
    """Without a display, `webbrowser` would start a text browser, which cannot run the console."""
    return sys.platform == "darwin" or any(
        map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    )
