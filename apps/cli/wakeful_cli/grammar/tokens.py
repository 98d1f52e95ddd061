"""`wakeful token`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json, connected

app = typer.Typer(name="token", help="Create, list or revoke API tokens for other services.")

Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.command()
def create(
    name: Name,
    sessions: Annotated[
        list[str],
        typer.Option("--session", "-s", help="A session that it reaches, or a prefix and `*`."),
    ],
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", help="In place of Submit, GetInput, ListInputs and Watch."),
    ] = None,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Its inputs count as your own words.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a token, and print it once."""
    from wakeful_cli import tokens

    connected(tokens.create, name, sessions, methods or [], trusted, as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show what each token may do."""
    from wakeful_cli import tokens

    connected(tokens.show, as_json)


@app.command()
def revoke(name: Name, as_json: Json = False) -> None:
    """End a token. The inputs that it sent go on."""
    from wakeful_cli import tokens

    connected(tokens.revoke, name, as_json)
