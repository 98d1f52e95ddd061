"""`wakeful token`."""

from collections.abc import Sequence

import click

from wakeful_cli.grammar.kinds import Group
from wakeful_cli.grammar.options import connected

group = Group("token", help="Create, list or revoke API tokens for other services.")
top = Group(commands=[group])


@group.command()
@click.argument("name", help="What you will know the token by.")
@click.option(
    "--session",
    "-s",
    "sessions",
    metavar="NAME",
    multiple=True,
    required=True,
    help="A session that it reaches, or a prefix and `*`. Repeatable.",
)
@click.option(
    "--method",
    "methods",
    metavar="METHOD",
    multiple=True,
    help="A method that it may call. Repeatable. Submit, GetInput, ListInputs and Watch if none.",
)
@click.option("--trusted", is_flag=True, help="Count its messages as your own words.")
def create(
    name: str, sessions: Sequence[str], methods: Sequence[str], trusted: bool, as_json: bool
) -> None:
    """Make a token, and print it once."""
    from wakeful_cli import tokens

    connected(tokens.create, name, list(sessions), list(methods), trusted, as_json)


@group.command("list")
def list_(as_json: bool) -> None:
    """List the tokens, and what each may do."""
    from wakeful_cli import tokens

    connected(tokens.show, as_json)


@group.command()
@click.argument("name")
def revoke(name: str, as_json: bool) -> None:
    """End a token. The inputs that it sent go on."""
    from wakeful_cli import tokens

    connected(tokens.revoke, name, as_json)
