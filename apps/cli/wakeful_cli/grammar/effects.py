"""Deciding on held calls, one at a time or by standing permissions."""

from collections.abc import Sequence

import click

from wakeful_cli.grammar.kinds import Group, listing_group
from wakeful_cli.grammar.options import (
    connected,
    input_argument,
    needless_yes,
    no_wait_option,
    yes_option,
)

top = Group()

_note = click.option("--note", default="", help="What to tell the model.")
_hosts = click.option(
    "--host", "hosts", metavar="HOST", multiple=True, help="A host that any session may send to."
)
_tools = click.option(
    "--tool",
    "tools",
    metavar="TOOL",
    multiple=True,
    help="A tool that clean, private sessions may use unasked.",
)


@top.command()
@input_argument
@click.option("--list-host", is_flag=True, help="From now on, let any session send to its host.")
@click.option(
    "--grant", is_flag=True, help="From now on, let clean, private sessions use its tool."
)
@yes_option
@no_wait_option
def approve(
    input_id: str, list_host: bool, grant: bool, yes: bool, no_wait: bool, as_json: bool
) -> int | None:
    """Show the call that an input is held for, and make it once."""
    from wakeful_cli import decisions
    from wakeful_cli.reporting import Report

    report = Report(as_json, no_wait)
    return connected(decisions.approve, input_id, report, list_host=list_host, grant=grant, yes=yes)


@top.command()
@input_argument
@_note
@needless_yes
@no_wait_option
def deny(input_id: str, note: str, no_wait: bool, as_json: bool) -> int | None:
    """Refuse a held call. The model is told, and goes on."""
    from wakeful_cli import decisions
    from wakeful_cli.reporting import Report

    return connected(decisions.deny, input_id, note, Report(as_json, no_wait))


@top.command()
@input_argument
@click.option("--happened", is_flag=True, help="The call took effect.")
@click.option("--did-not-happen", is_flag=True, help="The call had no effect.")
@_note
@needless_yes
@no_wait_option
def resolve(
    input_id: str, happened: bool, did_not_happen: bool, note: str, no_wait: bool, as_json: bool
) -> int | None:
    """Say what became of a call whose outcome is unknown."""
    if happened and did_not_happen:
        raise click.UsageError("Give --happened or --did-not-happen, not both.")
    from wakeful_cli import decisions
    from wakeful_cli.reporting import Report

    answer = happened if happened or did_not_happen else None
    return connected(decisions.resolve, input_id, answer, note, Report(as_json, no_wait))


standing = listing_group("permissions", "List, add or revoke standing permissions.")
top.add_command(standing)


@standing.command("list")
def list_(as_json: bool) -> None:
    """List the hosts and tools that need no approval. Those in the settings are included."""
    from wakeful_cli import permissions

    connected(permissions.change, as_json=as_json)


@standing.command()
@_hosts
@_tools
def add(hosts: Sequence[str], tools: Sequence[str], as_json: bool) -> None:
    """Allow a host or a tool, at once. Both options repeat, and `*` is a wildcard."""
    from wakeful_cli import permissions

    connected(permissions.change, add=permissions.named(hosts, tools), as_json=as_json)


@standing.command()
@_hosts
@_tools
def revoke(hosts: Sequence[str], tools: Sequence[str], as_json: bool) -> None:
    """Take a permission back. One from the settings must be removed there."""
    from wakeful_cli import permissions

    connected(permissions.change, remove=permissions.named(hosts, tools), as_json=as_json)
