"""The slash commands that act on an input which is held or went unanswered."""

from prompt_toolkit import PromptSession

from wakeful import Client
from wakeful.errors import RefusedError
from wakeful.journal.events import APPROVAL_HOLD, UNKNOWN_HOLD
from wakeful_cli import calls, decisions, inputs, outcome, terminal
from wakeful_cli.chat.transcript import Transcript
from wakeful_protos.journal.v1.effect_pb2 import Effect
from wakeful_protos.journal.v1.event_pb2 import StateChange
from wakeful_protos.journal.v1.input_pb2 import Input

_OFFERS = {
    "retry": "/retry to retry",
    "continue": "/continue to continue",
    "approve": "/approve to make this call",
    "deny": "/deny [NOTE] to refuse it",
    "resolve": "/resolve [NOTE] to say whether it happened",
}


class Remedies:
    def __init__(self, client: Client, session: str, transcript: Transcript) -> None:
        self._client = client
        self._session = session
        self._transcript = transcript
        self._verbs: dict[str, list[str]] = {}  # By input id, latest last.

    def offer(self, of: Input | StateChange, input_id: str) -> str:
        """Takes note of an input's new state, and returns what would help it."""
        self._verbs.pop(input_id, None)
        remedies = outcome.remedies(of, input_id, self._session)
        if verbs := [verb for verb in _OFFERS if any(verb == each[0] for each in remedies)]:
            self._verbs[input_id] = verbs
            return f"Type {', or '.join(_OFFERS[verb] for verb in verbs)}."
        return outcome.next_steps(remedies) if remedies else ""

    async def obey(self, line: str) -> bool:
        """False if the line is not one of these commands."""
        word, _, note = line.strip().partition(" ")
        verb = word.removeprefix("/")
        if verb == word or verb not in _OFFERS:
            return False
        if note and verb not in ("deny", "resolve"):
            raise RefusedError(f"Type {word} by itself.")
        waiting = [input_id for input_id, verbs in self._verbs.items() if verb in verbs]
        if waiting:
            await self._act(verb, waiting[-1], note.strip())
        else:
            self._transcript.note("No input is waiting for that.")
        return True

    async def _act(self, verb: str, input_id: str, note: str) -> None:
        client = self._client
        match verb:
            case "retry":
                await self._retry(input_id)
            case "continue":
                await client.continue_input(input_id)
            case "approve":
                effect = await self._show_call(input_id, APPROVAL_HOLD)
                if terminal.agrees(await _ask(f"{decisions.APPROVE_QUESTION} [y/N]")):
                    await client.approve(input_id, effect_key=effect.key)
            case "deny":
                effect = await decisions.held_call(client, input_id, APPROVAL_HOLD)
                await client.deny(input_id, effect_key=effect.key, note=note)
                self._transcript.note(f"Denied: {effect.proposal.summary}")
            case "resolve":
                effect = await self._show_call(input_id, UNKNOWN_HOLD)
                happened = decisions.yes_or_no(await _ask(decisions.RESOLVE_QUESTION))
                await client.resolve(input_id, happened=happened, effect_key=effect.key, note=note)

    async def _retry(self, input_id: str) -> None:
        if await inputs.retry_if_free(self._client, input_id) is not None:
            return
        if terminal.agrees(await _ask(f"{inputs.RETRY_CONSEQUENCE} Retry? [y/N]")):
            await self._client.retry(input_id, confirm=True)

    async def _show_call(self, input_id: str, hold: str) -> Effect:
        """Again, since another may have been held while the command was typed."""
        effect = await decisions.held_call(self._client, input_id, hold)
        self._transcript.trouble(calls.describe(effect))
        return effect


async def _ask(question: str) -> str:
    return await PromptSession[str](f"{question} ").prompt_async()
