"""Runs a command line to its exit code. Whatever goes wrong becomes one line on stderr."""

import io
import sys

import click

from wakeful.errors import WakefulError
from wakeful_cli import invocation, terminal
from wakeful_cli.grammar.root import app

INTERRUPTED = 130


def exit_code() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return app(standalone_mode=False) or 0
    except click.Abort:
        return INTERRUPTED
    except click.UsageError as error:
        terminal.err(_with_pointer(error))
        return error.exit_code
    except (WakefulError, OSError) as error:
        terminal.err(" ".join(invocation.runnable(str(error)).splitlines()))
        return 1


def _with_pointer(error: click.UsageError) -> str:
    message = " ".join(error.format_message().split())
    stop = "" if message.endswith((".", "?", "?)")) else "."
    return f"{message}{stop} See --help."
