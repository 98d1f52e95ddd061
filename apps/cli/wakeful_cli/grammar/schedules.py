"""`wakeful schedules`."""

from typing import Annotated

import typer

from wakeful.limits import DEFAULT_SESSION
from wakeful_cli.grammar.options import InSession, Json, connected

app = typer.Typer(name="schedules")

ScheduleId = Annotated[str, typer.Argument(metavar="SCHEDULE", help="Its id.")]


@app.callback(invoke_without_command=True)
def schedules(context: typer.Context, as_json: Json = False) -> None:
    """List, add, pause or cancel what wakes the agent at set times."""
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """Show the recurring schedules, and the timers that the agent has set."""
    from wakeful_cli import schedules

    connected(schedules.list_all, as_json=as_json)


@app.command()
def show(name: ScheduleId, as_json: Json = False) -> None:
    """Show one's whole prompt, and its latest runs."""
    from wakeful_cli import schedules

    connected(schedules.show, name, as_json=as_json)


@app.command()
def add(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="What the agent is told.")],
    cron: Annotated[str, typer.Option(metavar="CRON", help='When, such as "30 14 * * *".')],
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="Such as Asia/Shanghai. This machine's by default.")
    ] = "",
    session: InSession = DEFAULT_SESSION,
    as_json: Json = False,
) -> None:
    """Give a session a prompt again and again."""
    from wakeful_cli import schedules

    connected(schedules.add, session, prompt, cron, timezone, as_json=as_json)


@app.command()
def pause(name: ScheduleId, as_json: Json = False) -> None:
    """Stop a schedule from running until it is resumed."""
    _change(name, "PAUSE", as_json)


@app.command()
def resume(name: ScheduleId, as_json: Json = False) -> None:
    """Let a paused schedule go on at its next time."""
    _change(name, "RESUME", as_json)


@app.command()
def cancel(name: ScheduleId, as_json: Json = False) -> None:
    """Remove a schedule or timer. A run that has begun goes on."""
    _change(name, "CANCEL", as_json)


def _change(name: str, change: str, as_json: bool) -> None:
    from wakeful_cli import schedules

    connected(schedules.change, name, change, as_json=as_json)
