"""The commands that send inputs and act on them."""

import asyncio
import sys

from wakeful import Client
from wakeful.errors import InvalidError, RefusedError, UnavailableError
from wakeful.limits import MAX_TEXT_BYTES
from wakeful.text import first_line
from wakeful_cli import outcome, terminal
from wakeful_cli.invocation import command
from wakeful_protos.gateway.v1.operator_pb2 import GetInputResponse, ListInputsResponse
from wakeful_protos.journal.v1 import input_pb2
from wakeful_protos.journal.v1.input_pb2 import Input

_ENDED_UNANSWERED = (input_pb2.INPUT_STATE_FAILED, input_pb2.INPUT_STATE_NO_REPLY)
RETRY_CONSEQUENCE = "The last attempt ran code, so a retry may do some of its work twice."


def read_message() -> str:
    return _decode(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1))


def _decode(message: bytes) -> str:
    if len(message) > MAX_TEXT_BYTES:
        raise InvalidError("The message is larger than the limit of 1 MiB.")
    return message.decode(errors="replace")


async def send(
    client: Client, text: str, session: str, request_id: str = "", *, wait: bool, as_json: bool
) -> int:
    admitted = await client.submit(text, session=session, request_id=request_id)
    return await _report(client, admitted, wait, as_json)


async def send_lines(client: Client, session: str, as_json: bool) -> int:
    """Each line of standard input is a message, sent once the one before has its outcome."""
    code = 0
    while line := terminal.read_line(MAX_TEXT_BYTES + len(b"\r\n")):
        text = _decode(line.rstrip(b"\r\n"))
        if text.strip():
            code |= await send(client, text, session, wait=True, as_json=as_json)
    return code


async def retry(client: Client, input_id: str, *, yes: bool, wait: bool, as_json: bool) -> int:
    retried = (
        await client.retry(input_id, confirm=True) if yes else await retry_if_free(client, input_id)
    )
    if retried is None:
        terminal.confirm(RETRY_CONSEQUENCE, "Retry?")
        retried = await client.retry(input_id, confirm=True)
    return await _report(client, retried, wait, as_json)


async def retry_if_free(client: Client, input_id: str) -> Input | None:
    """None if the retry needs the operator's confirmation."""
    try:
        return await client.retry(input_id, confirm=False)
    except RefusedError:
        if (await client.get_input(input_id)).state in _ENDED_UNANSWERED:
            return None
        raise


async def continue_input(client: Client, input_id: str, *, wait: bool, as_json: bool) -> int:
    continued = await client.continue_input(input_id)
    return await _report(client, continued, wait, as_json)


async def cancel(client: Client, input_id: str, as_json: bool) -> None:
    _print_state(await client.cancel(input_id), as_json)


async def show_all(client: Client, session: str, as_json: bool) -> None:
    inputs = [each async for each in client.inputs(session)]
    if as_json:
        terminal.json(ListInputsResponse(inputs=inputs))
    elif inputs:
        terminal.table([("INPUT", "ADMITTED", "STATE", "TEXT"), *map(_row, inputs)])
    else:
        terminal.out(f"Session {session} has no inputs.")


def _row(of: Input) -> tuple[str, ...]:
    return of.id, terminal.local_time(of.admit_time), outcome.state(of), first_line(of.text, 60)


def _print_state(of: Input, as_json: bool) -> None:
    if as_json:
        terminal.json(GetInputResponse(input=of))
    else:
        terminal.out(f"{of.id} {outcome.state(of)}")


async def _report(client: Client, admitted: Input, wait: bool, as_json: bool) -> int:
    """Print what becomes of an input. Returns the exit code."""
    if not wait:
        _print_state(admitted, as_json)
        return 0
    settled = await _settled(client, admitted)
    if as_json:
        terminal.json(GetInputResponse(input=settled))
    else:
        _print_outcome(settled)
    return 0 if settled.state == input_pb2.INPUT_STATE_REPLIED else 1


async def _settled(client: Client, admitted: Input) -> Input:
    try:
        return await client.get_input(admitted.id, wait=True)
    except asyncio.CancelledError:
        terminal.err(f"\nThe input carries on. To end it: {command('cancel', admitted.id)}")
        raise
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} Input {admitted.id} is safe, and runs once Wakeful is back."
        ) from error


def _print_outcome(of: Input) -> None:
    for speech in of.speech:
        terminal.out(speech.text)
    if of.state != input_pb2.INPUT_STATE_REPLIED or of.unsent:
        terminal.err(outcome.explain(of))
    if remedy := outcome.remedy(of, of.id, of.session):
        terminal.err(f"Next: {command(*remedy)}")
