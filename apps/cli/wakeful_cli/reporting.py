"""Waiting for an input's outcome, and printing it."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wakeful import Client
from wakeful.errors import UnavailableError, WakefulError
from wakeful.journal.events import REPLIED, RUNNING
from wakeful_cli import files, outcome, terminal
from wakeful_cli.invocation import command
from wakeful_protos.gateway.v1.operator_pb2 import GetInputResponse
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.input_pb2 import Input


class Report(NamedTuple):
    """How the operator wants to hear what becomes of an input."""

    as_json: bool
    no_wait: bool = False
    save_to: Path | None = None

    async def on(self, client: Client, admitted: Input) -> int:
        """Returns the exit code."""
        if self.no_wait:
            print_state(admitted, self.as_json)
            return 0
        settled = await _settled(client, admitted)
        if self.as_json:
            terminal.json(GetInputResponse(input=settled))
        else:
            _print_outcome(settled, offer_files=not self.save_to)
        if self.save_to:
            await files.save(client, settled, self.save_to)
        return 0 if settled.state == REPLIED else 1


def print_state(of: Input, as_json: bool) -> None:
    if as_json:
        terminal.json(GetInputResponse(input=of))
    else:
        terminal.out(f"{of.id} {outcome.state(of)}")


async def _settled(client: Client, admitted: Input) -> Input:
    retries = asyncio.create_task(_show_retries(client, admitted))
    try:
        return await client.get_input(admitted.id, wait=True)
    except asyncio.CancelledError:
        terminal.err(f"\nThe input carries on. To end it: {command('cancel', admitted.id)}")
        raise
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} Input {admitted.id} is safe, and runs once Wakeful is back."
        ) from error
    finally:
        retries.cancel()


async def _show_retries(client: Client, of: Input) -> None:
    if not sys.stderr.isatty():
        return
    if of.state == RUNNING and of.detail:
        terminal.err(of.detail)
    with suppress(WakefulError):  # The wait for the outcome reports an outage.
        async for item in client.watch(of.session, after_seq=of.attempts[-1].changed_seq):
            for change in item.changes if isinstance(item, Event) else ():
                if change.input_id == of.id and change.state == RUNNING and change.detail:
                    terminal.err(change.detail)


def _print_outcome(of: Input, *, offer_files: bool) -> None:
    for speech in of.speech:
        if speech.text:
            terminal.out(speech.text)
    if offer_files and (sent := files.sent_with(of)):
        terminal.err(files.offer(sent, of.id))
    if explanation := outcome.explain(of):
        terminal.err(explanation)
    if remedies := outcome.remedies(of, of.id, of.session):
        terminal.err(outcome.next_steps(remedies))
