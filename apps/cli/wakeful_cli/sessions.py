"""The `session` commands."""

from wakeful import Client
from wakeful.errors import NotFoundError
from wakeful.text import first_line, visible
from wakeful_cli import terminal
from wakeful_cli.invocation import command
from wakeful_protos.gateway.v1.operator_pb2 import (
    DeleteSessionResponse,
    GetSessionResponse,
    ListSessionsResponse,
)
from wakeful_protos.journal.v1.input_pb2 import Session

_SOURCES_SHOWN = 3


async def exists(client: Client, session: str) -> bool:
    try:
        await client.get_session(session)
    except NotFoundError:
        return False
    return True


async def mention_if_missing(client: Client, session: str) -> bool:
    """Whether it is missing. An empty listing would otherwise hide a mistyped name."""
    if missing := not await exists(client, session):
        terminal.err(f"There is no session {session}. See `{command('session', 'list')}`.")
    return missing


async def show_all(client: Client, as_json: bool) -> None:
    sessions = [each async for each in client.sessions()]
    if as_json:
        terminal.json(ListSessionsResponse(sessions=sessions))
    elif sessions:
        heading = "SESSION", "STATE", "OPEN INPUTS", "LAST ACTIVE", "TAINT"
        terminal.table([heading, *map(_row, sessions)])
    else:
        terminal.out("There are no sessions yet.")


async def stop(client: Client, name: str, *, yes: bool, as_json: bool) -> None:
    until = f"until you run `{command('session', 'resume', name)}`"
    if not yes:
        consequence = (
            f"This ends the running turn and holds every input, even after a restart, {until}."
        )
        await _confirm(client, name, consequence, "Stop")
    _report(await client.stop_session(name), f"Session {name} is stopped {until}.", as_json)


async def resume(client: Client, name: str, *, as_json: bool) -> None:
    _report(await client.resume_session(name), f"Session {name} is running again.", as_json)


async def reset(client: Client, name: str, *, clean: bool, yes: bool, as_json: bool) -> None:
    if not yes:
        kept = "Its workspace is put aside for an empty one." if clean else "Its files stay."
        consequence = f"The model forgets the conversation and its variables. {kept} History stays."
        await _confirm(client, name, consequence, "Reset")
    session = await client.reset_session(name, clean=clean)
    sentence = f"Session {name} has a fresh context."
    if clean:
        sentence += " Its workspace is empty, and its taint is cleared."
    elif session.taint:
        sentence += " It is still tainted: only --clean clears that."
    _report(session, sentence, as_json)


async def delete(client: Client, name: str, *, yes: bool, as_json: bool) -> None:
    if not yes:
        consequence = "This deletes the session's inputs, journal, memory and workspace, for good."
        await _confirm(client, name, consequence, "Delete")
    await client.delete_session(name)
    if as_json:
        terminal.json(DeleteSessionResponse())
    else:
        terminal.out(f"Session {name} is deleted.")


async def _confirm(client: Client, name: str, consequence: str, verb: str) -> None:
    await client.get_session(name)  # A mistyped name is refused before the question.
    terminal.confirm(consequence, f"{verb} session {name}?")


def _report(session: Session, sentence: str, as_json: bool) -> None:
    if as_json:
        terminal.json(GetSessionResponse(session=session))
    else:
        terminal.out(sentence)


def _row(of: Session) -> tuple[object, ...]:
    state = "stopped" if of.stopped else "active"
    return of.name, state, of.open_inputs, terminal.local_time(of.update_time), _taint(of)


def _taint(of: Session) -> str:
    shown = ", ".join(visible(first_line(source, 40)) for source in of.taint[:_SOURCES_SHOWN])
    more = len(of.taint) - _SOURCES_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown or "none"
