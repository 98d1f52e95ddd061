"""`wakeful packages`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json

app = typer.Typer(name="packages", help="Python packages that every session can import.")

Names = Annotated[
    list[str], typer.Argument(metavar="NAME...", help="Such as pandas or 'scipy>=1'.")
]


@app.command()
def add(names: Names, as_json: Json = False) -> None:
    """Install or upgrade packages and their dependencies, from wheels only."""
    from wakeful_cli import packages

    packages.add_and_show(names, as_json=as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show what is installed."""
    from wakeful_cli import packages

    packages.show_all(as_json=as_json)
