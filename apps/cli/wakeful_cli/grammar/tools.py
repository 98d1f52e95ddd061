"""`wakeful mcp` and `wakeful packages`."""

from collections.abc import Sequence

import click

from wakeful_cli.grammar.kinds import Group
from wakeful_cli.grammar.options import yes_option

servers = Group("mcp", help="Give the agent the tools of MCP servers.")
library = Group("packages", help="Install Python packages that every session can import.")
top = Group(commands=[servers, library])

_name = click.argument("name", help="The server's name. Cells call mcp.NAME.tool().")
_read = click.option(
    "--read", metavar="TOOL", multiple=True, help="A tool that changes nothing. Repeatable."
)
_write = click.option(
    "--write", metavar="TOOL", multiple=True, help="A tool whose changes can be undone. Repeatable."
)


@servers.command()
@_name
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]", help="What starts a stdio server.")
@click.option("--url", metavar="URL", default="", help="The address of a streamable HTTP server.")
@click.option("--header", metavar="'NAME: VALUE'", multiple=True, help="Sent with each request.")
@click.option(
    "--env", metavar="NAME[=VALUE]", multiple=True, help="For the command. NAME alone copies yours."
)
@_read
@_write
@yes_option
def add(
    name: str,
    command: Sequence[str],
    url: str,
    header: Sequence[str],
    env: Sequence[str],
    read: Sequence[str],
    write: Sequence[str],
    yes: bool,
    as_json: bool,
) -> int:
    """Connect to a server, class its tools and save it."""
    from wakeful_cli import mcp

    table = mcp.server_table(command, env, url, header)
    return mcp.add(name, table, mcp.Classing(read, write, yes), as_json)


@servers.command()
@_name
@_read
@_write
@yes_option
def refresh(name: str, read: Sequence[str], write: Sequence[str], yes: bool, as_json: bool) -> int:
    """Show how a server's tools have changed, and accept that."""
    from wakeful_cli import mcp

    return mcp.refresh(name, mcp.Classing(read, write, yes), as_json)


@servers.command("list")
def list_servers(as_json: bool) -> None:
    """List the servers, their pinned tools and each tool's class."""
    from wakeful_cli import mcp

    mcp.list_servers(as_json)


@servers.command()
@_name
def remove(name: str, as_json: bool) -> int:
    """Remove a server and its pinned tools."""
    from wakeful_cli import mcp

    return mcp.remove(name, as_json)


@library.command("add")
@click.argument(
    "names", nargs=-1, required=True, metavar="NAME...", help="Such as pandas or 'scipy>=1'."
)
def add_packages(names: Sequence[str], as_json: bool) -> None:
    """Install or upgrade packages, from wheels only."""
    from wakeful_cli import packages

    packages.add_and_show(names, as_json=as_json)


@library.command("list")
def list_packages(as_json: bool) -> None:
    """List what is installed."""
    from wakeful_cli import packages

    packages.show_all(as_json=as_json)
