"""`wakeful` itself."""

import importlib.metadata
from typing import Annotated

import typer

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
