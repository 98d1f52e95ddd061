"""`wakeful session`."""

import click

from wakeful_cli.grammar.kinds import Group
from wakeful_cli.grammar.options import connected, session_argument, yes_option

group = Group("session", help="List, stop, resume, reset or delete sessions.")
top = Group(commands=[group])


@group.command("list")
def list_sessions(as_json: bool) -> None:
    """List the sessions, latest activity first."""
    from wakeful_cli import sessions

    connected(sessions.show_all, as_json)


@group.command()
@session_argument
@yes_option
def stop(session: str, yes: bool, as_json: bool) -> None:
    """End the running turn and hold all inputs, until `resume`."""
    from wakeful_cli import sessions

    connected(sessions.stop, session, yes=yes, as_json=as_json)


@group.command()
@session_argument
def resume(session: str, as_json: bool) -> None:
    """Run a stopped session again, and the inputs that it held."""
    from wakeful_cli import sessions

    connected(sessions.resume, session, as_json=as_json)


@group.command()
@session_argument
@click.option("--clean", is_flag=True, help="Also put the workspace aside, which clears the taint.")
@yes_option
def reset(session: str, clean: bool, yes: bool, as_json: bool) -> None:
    """Give the model a fresh context. History stays."""
    from wakeful_cli import sessions

    connected(sessions.reset, session, clean=clean, yes=yes, as_json=as_json)


@group.command()
@session_argument
@yes_option
def delete(session: str, yes: bool, as_json: bool) -> None:
    """Delete a session's history, memory and workspace, for good."""
    from wakeful_cli import sessions

    connected(sessions.delete, session, yes=yes, as_json=as_json)
