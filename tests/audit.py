"""What must be true of every journal, whatever a test did to it."""

import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wakeful.database import connected
from wakeful.journal.events import STATE_NAMES
from wakeful.journal.reading import Reader
from wakeful.settings import Settings
from wakeful_turns.history.past import export
from wakeful_turns.replay import open_trace, replay
from wakeful_turns.replay.writing import TraceWriter

ENDED = ("replied", "no_reply", "failed")


async def audit_journals(database_url):
    """Each is exported and replayed, which checks its chain, and compared with the tables."""
    async with connected(Settings(database={"url": database_url})) as database:
        with tempfile.TemporaryDirectory() as folder:
            for (name,) in await database.fetch("SELECT name FROM sessions WHERE name IS NOT NULL"):
                await _audit(database, name, Path(folder, "trace"))


async def _audit(database, name, path):
    reader = Reader(database)
    stored = await reader.session(name)
    writer = TraceWriter(Ed25519PrivateKey.generate(), compact=False)
    path.write_bytes(b"".join([part async for part in export(reader, stored, writer)]))
    states = {}

    def follow(event):
        for change in event.changes:
            key = change.input_id, change.attempt
            assert states.get(key) not in ENDED, "a second outcome"
            states[key] = STATE_NAMES[change.state]

    with open_trace(path) as trace:
        state = (await replay(trace, on_event=follow)).state
    assert state.seq == stored.session.last_seq
    assert stored.session.open_inputs == sum(map(len, state.groups()))

    attempts = await database.fetch(
        "SELECT input_id, number, state::text FROM attempts WHERE session_id = $1", stored.id
    )
    # A worker that is still running may have moved on, and then there is nothing to compare.
    if (await reader.session(name)).session.last_seq == state.seq:
        assert {(input_id, number): found for input_id, number, found in attempts} == states
