"""The commands that send inputs and act on them."""

import sys
from collections import defaultdict
from collections.abc import Sequence

from wakeful import Client
from wakeful.errors import InvalidError, RefusedError
from wakeful.journal.events import FAILED, NO_REPLY
from wakeful.limits import MAX_TEXT_BYTES
from wakeful.text import first_line
from wakeful_cli import attention, files, notices, outcome, sessions, terminal
from wakeful_cli.reporting import Report, print_state
from wakeful_protos.gateway.v1.operator_pb2 import (
    ListInboxResponse,
    ListInputsResponse,
    ListNoticesResponse,
)
from wakeful_protos.journal.v1.file_pb2 import Upload
from wakeful_protos.journal.v1.input_pb2 import Input

RETRY_CONSEQUENCE = "The last attempt ran code, so a retry may do some of its work twice."
_HEADING = ("INPUT", "ADMITTED", "STATE", "TEXT")


def read_message() -> str:
    return _decode(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1))


def _decode(message: bytes) -> str:
    if len(message) > MAX_TEXT_BYTES:
        raise InvalidError("The message is larger than the limit of 1 MiB.")
    return message.decode(errors="replace")


async def send(
    client: Client,
    text: str,
    session: str,
    report: Report,
    request_id: str = "",
    uploads: Sequence[Upload] = (),
) -> int:
    admitted = await client.submit(text, session=session, request_id=request_id, files=uploads)
    return await report.on(client, admitted)


async def send_lines(client: Client, session: str, report: Report) -> int:
    """Each line of standard input is a message, sent once the one before has its outcome."""
    code = 0
    while line := terminal.read_line(MAX_TEXT_BYTES + len(b"\r\n")):
        text = _decode(line.rstrip(b"\r\n"))
        if text.strip():
            code |= await send(client, text, session, report)
    return code


async def retry(client: Client, input_id: str, report: Report, *, yes: bool) -> int:
    retried = (
        await client.retry(input_id, confirm=True) if yes else await retry_if_free(client, input_id)
    )
    if retried is None:
        terminal.confirm(RETRY_CONSEQUENCE, "Retry?")
        retried = await client.retry(input_id, confirm=True)
    return await report.on(client, retried)


async def retry_if_free(client: Client, input_id: str) -> Input | None:
    """None if the retry needs the operator's confirmation."""
    try:
        return await client.retry(input_id, confirm=False)
    except RefusedError:
        if (await client.get_input(input_id)).state in (FAILED, NO_REPLY):
            return None
        raise


async def continue_input(client: Client, input_id: str, report: Report) -> int:
    continued = await client.continue_input(input_id)
    return await report.on(client, continued)


async def cancel(client: Client, input_id: str, as_json: bool) -> None:
    print_state(await client.cancel(input_id), as_json)


async def show_all(client: Client, session: str, as_json: bool) -> None:
    missing = await sessions.mention_if_missing(client, session)
    inputs = [each async for each in client.inputs(session)]
    if as_json:
        terminal.json(ListInputsResponse(inputs=inputs))
    elif inputs:
        terminal.table([_HEADING, *map(_row, inputs)])
        for advice in outcome.advice_on_holds({each.id: each for each in inputs}, session):
            terminal.err(f"\n{advice}")
    elif not missing:
        terminal.out(f"Session {session} has no inputs.")


async def show_inbox(client: Client, as_json: bool) -> None:
    entries = [entry async for entry in client.inbox()]
    standing = await notices.standing(client)
    if as_json:
        inbox = ListInboxResponse(entries=entries, total=len(entries))
        terminal.json(inbox, ListNoticesResponse(notices=standing))
        return
    notices.show(standing)
    if not entries:
        terminal.out("Nothing is held, failed or without a reply.")
        return
    rows = [(entry.input.session, *_row(entry.input)) for entry in entries]
    terminal.table([("SESSION", *_HEADING), *rows])
    by_session: dict[str, dict[str, Input]] = defaultdict(dict)
    for entry in entries:
        by_session[entry.input.session][entry.input.id] = entry.input
    for session, inputs in by_session.items():
        for advice in outcome.advice_on_holds(inputs, session):
            terminal.err(f"\n{advice}")


def _row(of: Input) -> tuple[str, ...]:
    text = files.with_names(of.text, of.files)
    state = " ".join([outcome.state(of), *attention.marks(of)])
    return of.id, terminal.local_time(of.admit_time), state, first_line(text, 60)
