"""The inputs that failures are about. All of their text is untrusted."""

from collections.abc import Iterable
from typing import NamedTuple

from wakeful.database import Queryable
from wakeful_maintenance import queries
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.journal.v1.event_pb2 import Event, InputAdmitted

_SQL = queries("signals")


class Message(NamedTuple):
    admitted: InputAdmitted
    # Empty if no hook was asked.
    attention: Attention


async def messages(database: Queryable, input_ids: Iterable[str]) -> dict[str, Message]:
    """Less those of deleted sessions."""
    wanted = list(input_ids)
    rows = await database.fetch(_SQL.messages, wanted) if wanted else []
    return {
        input_id: Message(
            Event.FromString(admitted).input_admitted,
            Event.FromString(decided or b"").attention_decided.attention,
        )
        for input_id, admitted, decided in rows
    }
