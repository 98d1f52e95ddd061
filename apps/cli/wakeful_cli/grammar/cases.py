"""`wakeful cases`."""

import click

from wakeful_cli.grammar.kinds import Group, listing_group
from wakeful_cli.grammar.options import Whole, connected

group = listing_group("cases", "See what keeps failing, and what was done about it.")
top = Group(commands=[group])

_case = click.argument(
    "case_id", type=Whole(1), metavar="CASE", help="Its number, as `cases` shows it."
)


@group.command("list")
def list_(as_json: bool) -> None:
    """List the cases, newest first."""
    from wakeful_cli import cases

    connected(cases.list_all, as_json=as_json)


@group.command()
@_case
def show(case_id: int, as_json: bool) -> None:
    """Show a case's failures, and each repair's proof and diff."""
    from wakeful_cli import cases

    connected(cases.show, case_id, as_json=as_json)


@group.command()
@_case
def answer(case_id: int, as_json: bool) -> None:
    """Have the agent answer the messages that it wrongly ignored."""
    from wakeful_cli import cases

    connected(cases.answer, case_id, as_json=as_json)
