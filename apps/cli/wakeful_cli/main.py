"""The `wakeful` command."""

import importlib.metadata
import io
import sys
from typing import Annotated

import typer

from wakeful.errors import WakefulError
from wakeful_cli import terminal
from wakeful_cli.grammar import (
    backups,
    behavior,
    cases,
    demo,
    effects,
    history,
    inputs,
    installation,
    mcp,
    memory,
    packages,
    permissions,
    schedules,
    service,
    sessions,
    spend,
    tokens,
    tracing,
    trials,
)
from wakeful_cli.grammar.flags import BareFlags
from wakeful_cli.remote import refuse_if_remote

_PANELS = {
    "Talk": [inputs, sessions, memory, schedules],
    "Decide what the agent may do": [effects, permissions],
    "Give it tools": [mcp, packages],
    "Shape its behavior": [behavior, cases, trials],
    "Run Wakeful": [demo, installation, service, tokens, spend],
    "Keep and replay": [backups, history, tracing],
}

app = typer.Typer(
    cls=BareFlags, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for panel, groups in _PANELS.items():
    for group in groups:
        app.add_typer(group.app, rich_help_panel=panel)
        if not group.app.info.name:  # Its commands stand at the top level.
            for each in group.app.registered_commands:
                each.rich_help_panel = panel
            for nested in group.app.registered_groups:
                nested.rich_help_panel = panel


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


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A self-hosted, always-on agent that never loses a message."""
    if version:
        terminal.out(f"wakeful {importlib.metadata.version('wakeful')}")
        raise typer.Exit
    refuse_if_remote(context.invoked_subcommand)
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
