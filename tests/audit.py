"""What must be true of every journal, whatever a test did to it."""

import hashlib

import asyncpg

from wakeful.journal.events import STATE_NAMES, decode, link
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.state import State


async def audit_journals(database_url):
    connection = await asyncpg.connect(database_url)
    try:
        if await connection.fetchval("SELECT to_regclass('sessions')"):
            for session in await connection.fetch("SELECT * FROM sessions WHERE name IS NOT NULL"):
                await _audit(connection, session)
    finally:
        await connection.close()


async def _audit(connection, session):
    rows = await connection.fetch(
        "SELECT seq, payload, diagnostics, hash FROM events WHERE session_id = $1 ORDER BY seq",
        session["id"],
    )
    assert [row["seq"] for row in rows] == list(range(1, session["last_seq"] + 1))
    head, state, states = b"", State(), {}
    for seq, payload, diagnostics, stored in rows:
        head = link(head, seq, *(hashlib.sha256(part).digest() for part in (payload, diagnostics)))
        assert head == stored
        event = decode(seq, payload, diagnostics, stored)
        fold(state, event)
        for change in event.changes:
            key = change.input_id, change.attempt
            assert states.get(key) not in ("replied", "no_reply", "failed"), "a second outcome"
            states[key] = STATE_NAMES[change.state]

    attempts = await connection.fetch(
        "SELECT input_id, number, state::text FROM attempts WHERE session_id = $1", session["id"]
    )
    assert {(input_id, number): name for input_id, number, name in attempts} == states
    held = sum(map(len, state.held.values()))
    assert session["open_inputs"] == len(state.queued) + len(state.running) + held
