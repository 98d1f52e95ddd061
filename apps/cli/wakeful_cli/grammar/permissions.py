"""`wakeful permissions`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json, connected

app = typer.Typer(name="permissions")

Hosts = Annotated[
    list[str] | None,
    typer.Option("--host", metavar="HOST", help="A host that a tainted session may send to."),
]
Tools = Annotated[
    list[str] | None,
    typer.Option("--tool", metavar="TOOL", help="A tool that clean, private sessions may use."),
]


@app.callback(invoke_without_command=True)
def permissions(context: typer.Context, as_json: Json = False) -> None:
    """List, add or revoke standing permissions."""
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show the listed hosts and granted tools, also those from the settings."""
    from wakeful_cli import permissions

    connected(permissions.change, as_json=as_json)


@app.command()
def add(hosts: Hosts = None, tools: Tools = None, as_json: Json = False) -> None:
    """List a host or grant a tool, at once. `*` is a wildcard."""
    from wakeful_cli import permissions

    connected(permissions.change, add=permissions.named(hosts, tools), as_json=as_json)


@app.command()
def revoke(hosts: Hosts = None, tools: Tools = None, as_json: Json = False) -> None:
    """Take back a permission that was given while Wakeful ran."""
    from wakeful_cli import permissions

    connected(permissions.change, remove=permissions.named(hosts, tools), as_json=as_json)
