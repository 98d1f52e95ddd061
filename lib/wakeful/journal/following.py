"""Follows every session's journal from durable cursors, with any number of replicas.

stretches = await follower.read()
...  # Slow work, which another replica may be doing too.
async with database.transaction() as transaction:
    for stretch in await follower.advance(transaction, stretches):
        ...  # Writes, which happen exactly once.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wakeful.database import Database, Queryable
from wakeful.journal import queries
from wakeful.journal.events import decode
from wakeful_protos.journal.v1.event_pb2 import Event

_SQL = queries("following")

_MOST_SESSIONS = 100
_MOST_EVENTS = 200
# A stretch ends with the event that makes it this large.
_MOST_BYTES = 1 << 18


@dataclass(frozen=True, slots=True)
class Stretch:
    """The next part of one journal."""

    session_id: int
    session: str
    private: bool
    after_seq: int
    until_seq: int
    # Those of the kinds that were asked for, without their hashes and diagnostics.
    events: list[Event]


class Follower:
    """Only its first read looks at every session. Later ones look at those written to lately."""

    def __init__(self, database: Database, name: str, kinds: Collection[str]) -> None:
        self._database = database
        self._name = name
        self._kinds = list(kinds)
        self._era = 0
        # Whether the last read was cut short, so that the next should follow at once.
        self.behind = False

    async def read(self) -> list[Stretch]:
        """Gives the same events again until the cursors have advanced past them."""
        if not (since := self._era):
            await self._database.fetch(_SQL.bring_back)
        ((horizon, rows),) = await self._database.fetch(
            _SQL.unread, self._name, since, self._kinds, _MOST_SESSIONS, _MOST_EVENTS, _MOST_BYTES
        )
        if horizon < since:  # Time has gone back, so this is another server.
            self._era = 0
            return await self.read()
        self._era = min([horizon, *(era for _, _, _, era, *_ in rows)])
        stretches, self.behind = [], len(rows) == _MOST_SESSIONS
        for key, name, private, _, after, until, page in rows:
            heavy = sum(len(payload) for _, payload in page) >= _MOST_BYTES
            self.behind |= heavy or until - after == _MOST_EVENTS
            events = [decode(seq, payload, b"", b"") for seq, payload in page]
            stretches.append(
                Stretch(key, name, private, after, events[-1].seq if heavy else until, events)
            )
        return stretches

    async def advance(self, transaction: Queryable, stretches: Sequence[Stretch]) -> list[Stretch]:
        """Returns those that no other replica has taken. Replicas take turns from here on."""
        if not stretches:
            return []
        await transaction.fetch(_SQL.lock, self._name)
        spans = [(one.session_id, one.after_seq, one.until_seq) for one in stretches]
        rows = await transaction.fetch(_SQL.advance, self._name, *zip(*spans, strict=True))
        taken = {session_id for (session_id,) in rows}
        return [one for one in stretches if one.session_id in taken]
