"""The `wakeful` command."""

import io
import sys

import typer

from wakeful.errors import WakefulError
from wakeful_cli import terminal
from wakeful_cli.grammar.root import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        _fail(f"{_plain(error.format_message())} See --help.", error.exit_code)
    except (WakefulError, OSError) as error:
        _fail(_runnable(str(error)), 1)


def _plain(message: str) -> str:
    """typer passes pydantic's wording on, which has a prefix and no full stop."""
    message = message.replace(": Value error, ", ": ").replace(": Input should", ": it should")
    return message if message.endswith((".", "?", "?)")) else f"{message}."


def _runnable(message: str) -> str:
    """The library's advice assumes that `wakeful` is on the path, and the home the default."""
    from wakeful_cli.invocation import command

    return message.replace("`wakeful up`", f"`{command('up')}`")


def _fail(message: str, code: int) -> None:
    terminal.err(" ".join(message.splitlines()))
    sys.exit(code)
