"""`wakeful session`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json, Session, Yes, connected

app = typer.Typer(name="session", help="List, stop, resume, reset or delete sessions.")


@app.command("list")
def list_sessions(as_json: Json = False) -> None:
    """List the sessions, latest activity first."""
    from wakeful_cli import sessions

    connected(sessions.show_all, as_json)


@app.command()
def stop(session: Session, yes: Yes = False, as_json: Json = False) -> None:
    """End the running turn and hold all inputs, until `session resume`."""
    from wakeful_cli import sessions

    connected(sessions.stop, session, yes=yes, as_json=as_json)


@app.command()
def resume(session: Session, as_json: Json = False) -> None:
    """Run a stopped session again, and the inputs that it held."""
    from wakeful_cli import sessions

    connected(sessions.resume, session, as_json=as_json)


@app.command()
def reset(
    session: Session,
    clean: Annotated[
        bool, typer.Option("--clean", help="Also put the workspace aside, which clears the taint.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Give the model a fresh context. History stays."""
    from wakeful_cli import sessions

    connected(sessions.reset, session, clean=clean, yes=yes, as_json=as_json)


@app.command()
def delete(session: Session, yes: Yes = False, as_json: Json = False) -> None:
    """Delete a session's history and workspace, for good."""
    from wakeful_cli import sessions

    connected(sessions.delete, session, yes=yes, as_json=as_json)
