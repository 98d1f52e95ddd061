"""What many commands share."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec

import click

from wakeful.limits import DEFAULT_SESSION

if TYPE_CHECKING:
    from wakeful import Client

P = ParamSpec("P")

# Each command says for itself why it cannot use a path.
PATH = click.Path(path_type=Path, readable=False)


class Whole(click.ParamType[int]):
    """A number within bounds, by default the API's. `click.IntRange` words them as algebra."""

    name = "n"

    def __init__(self, least: int, most: int = 2**31 - 1) -> None:
        self._least, self._most = least, most

    def convert(
        self, value: str | int, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        with suppress(ValueError):
            if self._least <= int(value) <= self._most:
                return int(value)
        raise click.BadParameter(f"give a whole number from {self._least} to {self._most:,}.")


def _named(_context: click.Context, _parameter: click.Parameter, session: str) -> str:
    """The API would take an empty name, as from a script's unset variable, for `main`."""
    if not session:
        raise click.BadParameter("a session's name cannot be empty.")
    return session


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for a script.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
# For a command that asks nothing, though a script may well expect it to.
needless_yes = click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
no_wait_option = click.option("--no-wait", is_flag=True, help="Do not wait for the outcome.")
session_option = click.option(
    "--session",
    "-s",
    metavar="NAME",
    default=DEFAULT_SESSION,
    callback=_named,
    help=f"The conversation, {DEFAULT_SESSION} by default.",
)
session_argument = click.argument("session", callback=_named)
input_argument = click.argument("input_id", metavar="INPUT", help="Its id, as `inputs` shows it.")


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
