"""`wakeful mcp`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json, Yes

app = typer.Typer(name="mcp", help="Give the agent the tools of MCP servers.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Cells call mcp.NAME.tool().")]
Read = Annotated[
    list[str] | None, typer.Option(metavar="TOOL", help="A tool that changes nothing.")
]
Write = Annotated[
    list[str] | None, typer.Option(metavar="TOOL", help="A tool whose changes can be undone.")
]


@app.command()
def add(
    name: Name,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Starts a stdio server.")
    ] = None,
    url: Annotated[str, typer.Option(help="The address of a streamable HTTP server.")] = "",
    header: Annotated[
        list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="Sent with each request.")
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=VALUE]", help="For the command. NAME alone copies yours."),
    ] = None,
    read: Read = None,
    write: Write = None,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Connect to a server, class its tools and save it."""
    from wakeful_cli import mcp

    table = mcp.server_table(command or [], env or [], url, header or [])
    return mcp.add(name, table, mcp.Classing(read or [], write or [], yes), as_json)


@app.command()
def refresh(
    name: Name, read: Read = None, write: Write = None, yes: Yes = False, as_json: Json = False
) -> int:
    """Show how a server's tools have changed, and accept that."""
    from wakeful_cli import mcp

    return mcp.refresh(name, mcp.Classing(read or [], write or [], yes), as_json)


@app.command("list")
def list_servers(as_json: Json = False) -> None:
    """Show the servers, their pinned tools and each tool's class."""
    from wakeful_cli import mcp

    mcp.list_servers(as_json)


@app.command()
def remove(name: Name, as_json: Json = False) -> int:
    """Remove a server and its pinned tools."""
    from wakeful_cli import mcp

    return mcp.remove(name, as_json)
