"""`wakeful behavior` and `wakeful flag`."""

from pathlib import Path

import click

from wakeful_cli.grammar.kinds import Group
from wakeful_cli.grammar.options import PATH, connected, input_argument, needless_yes, yes_option

group = Group("behavior", help="Edit, publish or roll back how the agent behaves.")
top = Group(commands=[group])

_folder = click.argument("folder", type=PATH, metavar="DIR")
_why = click.option(
    "--message", "-m", "why", metavar="WHY", default="", help="The reason, for `behavior log`."
)


@group.command()
@_folder
@click.option("--release", metavar="ID", default="", help="Take the files of this id or epoch.")
@click.option("--merge", is_flag=True, help="Keep the folder's own edits.")
@yes_option
def checkout(folder: Path, release: str, merge: bool, yes: bool, as_json: bool) -> None:
    """Write the active release to a folder, to edit it."""
    from wakeful_cli import behavior

    connected(behavior.checkout, folder, release, merge=merge, yes=yes, as_json=as_json)


@group.command()
@_folder
@_why
@click.option(
    "--replace", is_flag=True, help="Publish any folder, though it is no checkout or out of date."
)
def publish(folder: Path, why: str, replace: bool, as_json: bool) -> int | None:
    """Run a checkout's checks, and make it the active release."""
    from wakeful_cli import behavior

    return connected(behavior.publish, folder, why, replace=replace, as_json=as_json)


@group.command()
def log(as_json: bool) -> None:
    """List who changed the active release and why, newest first."""
    from wakeful_cli import behavior

    connected(behavior.log, as_json=as_json)


@group.command()
@click.argument("old", default="", help="A release's id or epoch, or a folder.")
@click.argument("new", default="", help="The same. The active release by default.")
def diff(old: str, new: str, as_json: bool) -> None:
    """Compare releases. Alone it shows the latest change; with just a checkout, its edits."""
    from wakeful_cli import behavior

    connected(behavior.diff, old, new, as_json=as_json)


@group.command()
@click.argument("release", default="", help="Its id or epoch. The one before by default.")
@_why
@needless_yes
def rollback(release: str, why: str, as_json: bool) -> None:
    """Make an earlier release the active one again."""
    from wakeful_cli import behavior

    connected(behavior.rollback, release, why, as_json=as_json)


@top.command()
@input_argument
@click.option("--should", type=click.Choice(["wake", "ignore"]), help="What it should have done.")
@click.option("--withdraw", is_flag=True, help="Take the flag back.")
def flag(input_id: str, should: str | None, withdraw: bool, as_json: bool) -> None:
    """Say that the agent was wrong to wake, or to ignore a message."""
    if withdraw == (should is not None):
        raise click.UsageError("Give one of --should wake, --should ignore and --withdraw.")
    from wakeful_cli import behavior

    connected(behavior.flag, input_id, should, as_json=as_json)
