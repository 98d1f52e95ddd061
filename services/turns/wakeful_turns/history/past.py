"""Reading a session as it was."""

from collections.abc import AsyncIterator
from functools import partial

from wakeful.database import Database
from wakeful.errors import InvalidError, OutOfRangeError, WakefulError
from wakeful.journal.events import kind_of
from wakeful.journal.files import load_file
from wakeful.journal.reading import Reader, StoredSession
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop import summaries
from wakeful_turns.loop.decide import request_of
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State
from wakeful_turns.loop.window import narrowed
from wakeful_turns.model import request_body
from wakeful_turns.replay.writing import TraceWriter

# Small enough that an export never keeps the turns beside it waiting for long.
_PART_BYTES = 64 << 10


async def state_at(reader: Reader, stored: StoredSession, seq: int) -> tuple[State, Event]:
    """The state after event `seq`, and that event."""
    session = stored.session
    if not 1 <= seq <= session.last_seq:
        raise OutOfRangeError(f"Session {session.name} has events 1 to {session.last_seq}.")
    state = State(await reader.fold_start(stored.id, seq))
    async for event in reader.events_between(stored.id, state.seq, seq):
        fold(state, event)
    return state, event


async def rebuild_request(database: Database, stored: StoredSession, seq: int) -> bytes:
    reader = Reader(database)
    state, event = await state_at(reader, stored, seq)
    if not event.HasField("model_requested"):
        raise InvalidError(f"Event {seq} is {kind_of(event)}, not model_requested.")
    rules = Rules(await reader.setup(state.standing.setup_id))
    request = request_of(state, rules)
    prompt, fingerprint = request.prompt, rules.fingerprint(state.context_digest)
    if request.purpose:
        unrouted = summaries.prompt(state, narrowed(state, rules))
        fingerprint = summaries.receipt(unrouted, state.running_turn()).fingerprint
    if fingerprint != event.model_requested.fingerprint:
        raise WakefulError(f"The request rebuilt for event {seq} does not match its receipt.")
    return request_body(await prompt.with_images(partial(load_file, database, stored.id)))


async def export(
    reader: Reader, stored: StoredSession, writer: TraceWriter
) -> AsyncIterator[bytes]:
    """The journal as far as it went when `stored` was read."""
    session = stored.session
    part = bytearray(writer.start(session.name, session.last_seq))
    async for event in reader.events_between(stored.id, 0, session.last_seq):
        if writer.lacks_setup(event):
            part += writer.setup(await reader.setup(event.setup_changed.setup_id))
        part += writer.event(event)
        while len(part) >= _PART_BYTES:
            yield bytes(part[:_PART_BYTES])
            del part[:_PART_BYTES]
    yield bytes(part + writer.end())
