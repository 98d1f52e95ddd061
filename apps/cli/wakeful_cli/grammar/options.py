"""What many commands share."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Concatenate, ParamSpec

import typer

if TYPE_CHECKING:
    from wakeful import Client

P = ParamSpec("P")


def _named(session: str) -> str:
    """The API would take an empty name, as from a script's unset variable, for `main`."""
    if not session:
        raise typer.BadParameter("a session's name cannot be empty.")
    return session


Json = Annotated[bool, typer.Option("--json", help="Print JSON, as the HTTP API does.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Do not wait for the outcome.")]
InSession = Annotated[
    str, typer.Option("--session", "-s", callback=_named, help="The conversation.")
]
Session = Annotated[str, typer.Argument(metavar="SESSION", callback=_named)]
InputId = Annotated[str, typer.Argument(metavar="INPUT", help="Its id.")]


def connected(
    work: Callable[Concatenate["Client", P], Awaitable[int | None]],
    *arguments: P.args,
    **options: P.kwargs,
) -> int | None:
    """Do `work` against the running installation. It may return an exit code."""
    import asyncio

    from wakeful import Client

    async def run() -> int | None:
        async with Client.local() as client:
            return await work(client, *arguments, **options)

    return asyncio.run(run())
