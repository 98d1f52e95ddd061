"""The operator's word on a held call: `approve`, `deny` and `resolve`.

Each passes the key of the call that it showed, so it cannot land on a later one.
"""

import sys

from wakeful import Client
from wakeful.errors import RefusedError
from wakeful.journal.events import APPROVAL_HOLD, UNKNOWN_HOLD
from wakeful.text import visible
from wakeful_cli import calls, outcome, terminal
from wakeful_cli.reporting import Report
from wakeful_protos.journal.v1.effect_pb2 import Effect

APPROVE_QUESTION = "Make this call?"
RESOLVE_QUESTION = "Did it happen? (yes or no)"
_AWAITED = {APPROVAL_HOLD: "approval", UNKNOWN_HOLD: "word on an unknown outcome"}


async def approve(
    client: Client, input_id: str, report: Report, *, list_host: bool, grant: bool, yes: bool
) -> int:
    effect = await held_call(client, input_id, APPROVAL_HOLD)
    shown = "\n".join([calls.describe(effect), *_standing(effect, list_host, grant)])
    if yes or not sys.stdin.isatty():  # In a script, the command is itself the approval.
        terminal.err(shown)
    else:
        terminal.confirm(shown, APPROVE_QUESTION)
    approved = await client.approve(
        input_id, effect_key=effect.key, list_hosts=list_host, grant_tool=grant
    )
    return await report.on(client, approved)


async def deny(client: Client, input_id: str, note: str, report: Report) -> int:
    effect = await held_call(client, input_id, APPROVAL_HOLD)
    denied = await client.deny(input_id, effect_key=effect.key, note=note)
    terminal.err(f"Denied: {visible(effect.proposal.summary)}")
    return await report.on(client, denied)


async def resolve(
    client: Client, input_id: str, happened: bool | None, note: str, report: Report
) -> int:
    effect = await held_call(client, input_id, UNKNOWN_HOLD)
    if happened is None:
        if not sys.stdin.isatty():
            raise RefusedError("Say what became of the call: add --happened or --did-not-happen.")
        terminal.err(calls.describe(effect))
        happened = yes_or_no(terminal.ask(RESOLVE_QUESTION))
    resolved = await client.resolve(input_id, happened=happened, effect_key=effect.key, note=note)
    return await report.on(client, resolved)


def yes_or_no(answer: str) -> bool:
    """There is no default, since either answer is told to the model as a fact."""
    if not terminal.agrees(answer) and answer.strip().lower() not in ("n", "no"):
        raise RefusedError("That is neither yes nor no. Nothing was changed.")
    return terminal.agrees(answer)


async def held_call(client: Client, input_id: str, hold: str) -> Effect:
    found = await client.get_input(input_id)
    if found.reason == hold and found.HasField("effect"):
        return found.effect
    refusal = f"Input {found.id} is {outcome.state(found)}, and waits for no {_AWAITED[hold]}."
    if remedies := outcome.remedies(found, found.id, found.session):
        refusal += f" {outcome.next_steps(remedies, ', ')}"
    raise RefusedError(refusal)


def _standing(effect: Effect, list_host: bool, grant: bool) -> list[str]:
    """What the approval gives besides this call."""
    unlisted = (each.host for each in effect.proposal.destinations if not each.listed)
    hosts = ", ".join(filter(None, dict.fromkeys(unlisted)))
    if list_host and not hosts:
        raise RefusedError("This call contacts no host that is yet to be listed. Drop --list-host.")
    lines = []
    if list_host:
        lines.append(f"From now on, any session may send what it knows to {hosts}.")
    if grant:
        tool = effect.proposal.tool
        lines.append(f"From now on, {tool} needs no approval in a clean, private session.")
    return [visible(line) for line in lines]
