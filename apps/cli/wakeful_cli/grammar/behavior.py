"""`wakeful behavior` and `wakeful flag`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wakeful_cli.grammar.options import InputId, Json, Yes, connected

group = typer.Typer(name="behavior", help="Edit, publish or roll back how the agent behaves.")
app = typer.Typer()
app.add_typer(group)

Folder = Annotated[Path, typer.Argument(metavar="DIR")]
Why = Annotated[str, typer.Option("--message", "-m", metavar="WHY", help="For the log.")]


class Should(StrEnum):
    WAKE = "wake"
    IGNORE = "ignore"


@group.command()
def checkout(
    folder: Folder,
    release: Annotated[
        str, typer.Option("--release", metavar="ID", help="Take the files of this id or epoch.")
    ] = "",
    merge: Annotated[bool, typer.Option("--merge", help="Keep the folder's own edits.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Write the active release to a folder, to edit it."""
    from wakeful_cli import behavior

    connected(behavior.checkout, folder, release, merge=merge, yes=yes, as_json=as_json)


@group.command()
def publish(
    folder: Folder,
    why: Why = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Any folder, in place of whatever is active.")
    ] = False,
    as_json: Json = False,
) -> int | None:
    """Run a checkout's checks, and make it the active release for every session."""
    from wakeful_cli import behavior

    return connected(behavior.publish, folder, why, replace=replace, as_json=as_json)


@group.command()
def log(as_json: Json = False) -> None:
    """List who changed the active release and why, newest first."""
    from wakeful_cli import behavior

    connected(behavior.log, as_json=as_json)


@group.command()
def diff(
    old: Annotated[str, typer.Argument(metavar="[OLD]", help="An id, epoch or folder.")] = "",
    new: Annotated[str, typer.Argument(metavar="[NEW]", help="The active one by default.")] = "",
    as_json: Json = False,
) -> None:
    """Compare releases. Alone it shows the latest change; with just a checkout, its edits."""
    from wakeful_cli import behavior

    connected(behavior.diff, old, new, as_json=as_json)


@group.command()
def rollback(
    release: Annotated[
        str, typer.Argument(metavar="[RELEASE]", help="An id or epoch. The one before by default.")
    ] = "",
    why: Why = "",
    # It asks nothing, as it can be undone, but a script may well pass this.
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Make an earlier release the active one again."""
    from wakeful_cli import behavior

    connected(behavior.rollback, release, why, as_json=as_json)


@app.command()
def flag(
    input_id: InputId,
    should: Annotated[Should | None, typer.Option(help="What should have happened.")] = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take the flag back.")] = False,
    as_json: Json = False,
) -> None:
    """Record that the agent was wrong to wake for a message, or to ignore it."""
    if withdraw == (should is not None):
        raise typer.BadParameter("Give one of --should wake, --should ignore and --withdraw.")
    from wakeful_cli import behavior

    connected(behavior.flag, input_id, should, as_json=as_json)
