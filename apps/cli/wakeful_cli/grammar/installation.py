"""Running and looking after the installation."""

from typing import Annotated

import typer

from wakeful_cli import services
from wakeful_cli.grammar.options import Json, connected

app = typer.Typer()


@app.command()
def up(
    split: Annotated[bool, typer.Option("--split", help="One process for each service.")] = False,
    as_json: Json = False,
) -> None:
    """Run Wakeful in the foreground, until Ctrl-C or SIGTERM."""
    from wakeful_cli import launcher

    launcher.up(split=split, as_json=as_json)


@app.command()
def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(services.NAMES))],
    as_json: Json = False,
) -> None:
    """Run one replica of one service."""
    if name not in services.NAMES:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(services.NAMES)}.")
    from wakeful_cli import launcher

    launcher.serve(name, as_json=as_json)


@app.command()
def status(as_json: Json = False) -> int | None:
    """Show the running services. Exits 1 on any fault."""
    from wakeful_cli.status import show

    return connected(show, as_json)
