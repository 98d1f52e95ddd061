"""`wakeful schedules`."""

import click

from wakeful_cli.grammar.kinds import Group, listing_group
from wakeful_cli.grammar.options import connected, session_option

group = listing_group("schedules", "List, add, pause or cancel what wakes the agent at set times.")
top = Group(commands=[group])

_schedule = click.argument("name", metavar="SCHEDULE", help="Its id, as `schedules` shows it.")


@group.command("list")
def list_(as_json: bool) -> None:
    """List the schedules, and the timers that the agent has set."""
    from wakeful_cli import schedules

    connected(schedules.list_all, as_json=as_json)


@group.command()
@_schedule
def show(name: str, as_json: bool) -> None:
    """Show a schedule's whole prompt, and its latest runs."""
    from wakeful_cli import schedules

    connected(schedules.show, name, as_json=as_json)


@group.command()
@click.argument("prompt", help="What the agent is told each time.")
@click.option("--cron", metavar="CRON", required=True, help='When, such as "30 14 * * *".')
@click.option(
    "--timezone",
    metavar="ZONE",
    default="",
    help="Such as Asia/Shanghai. This machine's by default.",
)
@session_option
def add(prompt: str, cron: str, timezone: str, session: str, as_json: bool) -> None:
    """Give a session a prompt again and again."""
    from wakeful_cli import schedules

    connected(schedules.add, session, prompt, cron, timezone, as_json=as_json)


@group.command()
@_schedule
def pause(name: str, as_json: bool) -> None:
    """Stop a schedule from running until it is resumed."""
    _change(name, "PAUSE", as_json)


@group.command()
@_schedule
def resume(name: str, as_json: bool) -> None:
    """Let a paused schedule go on at its next time."""
    _change(name, "RESUME", as_json)


@group.command()
@_schedule
def cancel(name: str, as_json: bool) -> None:
    """Remove a schedule or timer. A run that has begun goes on."""
    _change(name, "CANCEL", as_json)


def _change(name: str, change: str, as_json: bool) -> None:
    from wakeful_cli import schedules

    connected(schedules.change, name, change, as_json=as_json)
