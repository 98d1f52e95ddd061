"""The inputs that await their attention decision, and writing those decisions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wakeful.database import Database
from wakeful.journal import queries
from wakeful.journal.events import NO_REPLY, QUEUED, as_row, now_micros, stamp
from wakeful_protos.journal.v1.attention_pb2 import HEED_IGNORE, Attention
from wakeful_protos.journal.v1.event_pb2 import AttentionDecided, Event, InputAdmitted, StateChange

_SQL = queries("attending")


class Undecided(NamedTuple):
    session_id: int
    session: str
    admitted: InputAdmitted


async def undecided(database: Database, most: int) -> list[Undecided]:
    """Each session's are in order."""
    rows = await database.fetch(_SQL.undecided, most)
    return [Undecided(key, name, Event.FromString(data).input_admitted) for key, name, data in rows]


async def record_decisions(
    database: Database, inputs: Sequence[Undecided], decide: Callable[[int, int], Attention]
) -> list[StateChange]:
    """`decide` gets an input's position, and its session's wakes by bots so far.

    An input that another replica has decided, or the operator has cancelled, is passed over.
    """
    async with database.transaction() as transaction:
        sessions = [one.session_id for one in inputs]
        bot_wakes: dict[int, int] = dict(await transaction.fetch(_SQL.lock, sessions))
        ids = [one.admitted.input_id for one in inputs]
        still = {input_id for (input_id,) in await transaction.fetch(_SQL.still_undecided, ids)}

        events: dict[int, list[Any]] = defaultdict(list)
        woken: dict[int, int] = {}
        changes: list[StateChange] = []
        for position, (session_id, _, admitted) in enumerate(inputs):
            if admitted.input_id not in still:
                continue
            attention = decide(position, bot_wakes[session_id])
            event = stamp(decision_event(admitted, attention), now_micros())
            events[session_id].append(as_row(event))
            changes += event.changes
            if attention.heed != HEED_IGNORE:
                wakes = bot_wakes[session_id] + 1 if admitted.origin.from_bot else 0
                woken[session_id] = bot_wakes[session_id] = wakes

        await transaction.fetch(
            _SQL.append, [(key, None, None, rows) for key, rows in events.items()]
        )
        if woken:
            await transaction.fetch(_SQL.woke, list(woken), list(woken.values()))
    return changes


def decision_event(admitted: InputAdmitted, attention: Attention) -> Event:
    change = StateChange(input_id=admitted.input_id, attempt=admitted.attempt, state=QUEUED)
    if attention.heed == HEED_IGNORE:
        change.state, change.reason, change.detail = NO_REPLY, "ignored", attention.reason
        change.retryable = True
    decided = AttentionDecided(
        attention=attention, addressed=admitted.addressed, from_bot=admitted.origin.from_bot
    )
    return Event(attention_decided=decided, changes=[change])
