"""Backing up and restoring."""

from pathlib import Path
from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json, Yes

app = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", help="The archive.")]


@app.command()
def backup(file: File, yes: Yes = False, as_json: Json = False) -> None:
    """Save the database, workspaces, config and keys in one file. Wakeful may be running."""
    from wakeful_cli.backup import commands

    commands.backup(file, yes=yes, as_json=as_json)


@app.command()
def restore(file: File, as_json: Json = False) -> None:
    """Load a backup into a home that has no sessions and is not running."""
    from wakeful_cli.backup import commands

    commands.restore(file, as_json=as_json)
