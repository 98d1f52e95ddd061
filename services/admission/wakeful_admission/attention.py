"""Decides whether each input that is not the operator's wakes the agent."""

import asyncio
import logging
from functools import partial

from wakeful.behavior.symptoms import SKIPPED, UNAVAILABLE
from wakeful.database import Database
from wakeful.errors import UnavailableError, WakefulError
from wakeful.hook_events import fallback, hook_event
from wakeful.journal.attending import Undecided, record_decisions, undecided
from wakeful.rpc.replicas import Replicas
from wakeful.settings import Settings
from wakeful.tasks import signalled
from wakeful_admission.outcomes import Outcomes
from wakeful_protos.journal.v1.attention_pb2 import HEED_IGNORE, Attention, HookFault
from wakeful_protos.releases.v1.releases_pb2 import AttendRequest

log = logging.getLogger("wakeful.admission")

_BATCH = 128
_SWEEP_SECONDS = 1
# The service answers in eight, once its sandbox has started.
_HOOK_SECONDS = 30


class Attendant:
    """The input is stored first, so the same sweep serves a new one and one that a crash left."""

    def __init__(
        self, database: Database, releases: Replicas, settings: Settings, outcomes: Outcomes
    ) -> None:
        self._outcomes = outcomes
        self._database = database
        self._releases = releases
        self._redact = settings.redact
        self._max_bot_wakes = settings.attention.max_bot_wakes
        self._arrived = asyncio.Event()

    def hint(self) -> None:
        self._arrived.set()

    async def keep_deciding(self) -> None:
        while True:
            try:
                while batch := await undecided(self._database, _BATCH):
                    answers = await self._ask_hook(batch)
                    batch, answers = _reached(batch, answers)
                    decide = partial(self._decide, batch, answers)
                    self._outcomes.count(await record_decisions(self._database, batch, decide))
            except UnavailableError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("Attention could not be decided")
            await signalled(self._arrived, _SWEEP_SECONDS)

    async def _ask_hook(self, batch: list[Undecided]) -> list[Attention]:
        request = AttendRequest(events=(hook_event(one.session, one.admitted) for one in batch))
        try:
            reply = await self._releases.call("Attend", request, _HOOK_SECONDS, repeatable=True)
        except WakefulError as error:
            fault = HookFault(kind=UNAVAILABLE, detail=str(error))
            return [Attention(fault=fault) for _ in batch]
        return list(reply.decisions)

    def _decide(
        self, batch: list[Undecided], answers: list[Attention], position: int, bot_wakes: int
    ) -> Attention:
        admitted, attention = batch[position].admitted, answers[position]
        attention.reason = self._redact(attention.reason)
        if attention.HasField("fault"):
            log.warning(
                "The attention hook failed (%s) on input %s",
                attention.fault.kind,
                admitted.input_id,
            )
            attention.heed = fallback(admitted.addressed)
            attention.reason = (
                f"The attention hook gave no decision ({attention.fault.kind}), and the message "
                f"was {'' if admitted.addressed else 'not '}addressed to the agent."
            )
        # This is not left to the hook, so that no release can start an endless exchange.
        looping = admitted.origin.from_bot and bot_wakes >= self._max_bot_wakes
        if looping and attention.heed != HEED_IGNORE:
            attention.heed = HEED_IGNORE
            attention.reason = (
                f"Bots have woken the agent {bot_wakes} times in a row (attention.max_bot_wakes)."
            )
        return attention


def _reached(
    batch: list[Undecided], answers: list[Attention]
) -> tuple[list[Undecided], list[Attention]]:
    """A message that the hook never got to waits for the next batch, unless it is addressed."""
    kept = [
        position
        for position, waiting in enumerate(batch)
        if waiting.admitted.addressed or answers[position].fault.kind != SKIPPED
    ]
    return [batch[position] for position in kept], [answers[position] for position in kept]
