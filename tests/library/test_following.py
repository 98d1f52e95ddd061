import asyncio
import random

import pytest

from wakeful.database import connected
from wakeful.journal import following
from wakeful.journal.admitting import NewInput, admission_event, admit, locked_session
from wakeful.journal.following import Follower
from wakeful.settings import Settings
from wakeful_protos.journal.v1.event_pb2 import Event, InputAdmitted, SessionStopped


@pytest.fixture
async def database(database_url):
    async with connected(Settings(database={"url": database_url})) as database:
        yield database


def message(session, name):
    event = admission_event(InputAdmitted(input_id=name, attempt=1, text=name))
    return NewInput(session, True, name, name, b"", 1, event)


def follower_of(database):
    return Follower(database, "test", ["input_admitted"])


async def take(database, follower):
    stretches = await follower.read()
    async with database.transaction() as transaction:
        taken = await follower.advance(transaction, stretches)
    return [event.input_admitted.text for one in taken for event in one.events]


async def pass_eras(database):
    await database.fetch(
        "DO $$ BEGIN FOR i IN 1..600 LOOP "
        "SET LOCAL synchronous_commit = off; PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$"
    )


async def test_replicas_take_each_event_once(database, monkeypatch):
    monkeypatch.setattr(following, "_MOST_SESSIONS", 3)
    monkeypatch.setattr(following, "_MOST_EVENTS", 4)
    monkeypatch.setattr(following, "_MOST_BYTES", 300)
    chance = random.Random(7)
    names = [f"m{number}" * chance.choice([1, 1, 30]) for number in range(150)]
    seen = []

    async def write():
        for name in names[40:]:
            await admit(database, [message(f"s{chance.randrange(8)}", name)])

    async def follow():
        follower = follower_of(database)
        while len(seen) < len(names):
            seen.extend(await take(database, follower))

    await admit(database, [message("backlog", name) for name in names[:40]])
    await asyncio.gather(write(), follow(), follow(), follow())
    assert sorted(seen) == sorted(names)
    assert await take(database, follower_of(database)) == []


async def test_a_late_commit_is_not_skipped(database):
    follower = follower_of(database)
    async with database.transaction() as slow:
        await admit(slow, [message("slow", "late")])
        await pass_eras(database)
        await admit(database, [message("quick", "early")])
        assert await take(database, follower) == ["early"]
        assert await take(database, follower) == []
    assert await take(database, follower) == ["late"]


async def test_only_the_kinds_asked_for_come_and_a_delete_leaves_no_cursor(database):
    await admit(database, [message("main", "hello")])
    async with locked_session(database, "main") as session:
        await session.append(Event(session_stopped=SessionStopped()))
    assert await take(database, follower_of(database)) == ["hello"]
    assert [seq for (seq,) in await database.fetch("SELECT seq FROM cursors")] == [2]
    async with locked_session(database, "main") as session:
        await session.delete()
    assert await database.fetch("SELECT FROM cursors") == []


async def test_a_move_to_another_server_hides_nothing_and_leaves_nothing_to_rescan(database):
    follower = follower_of(database)
    await admit(database, [message("read", "before"), message("unread", "before too")])
    assert len(await take(database, follower)) == 2
    await admit(database, [message("unread", "just before")])

    # The server that the rows came from had counted much further.
    await database.fetch("UPDATE sessions SET era = era + 1000000")
    follower._era += 1_000_000
    await admit(database, [message("new", "after")])
    await pass_eras(database)
    assert sorted(await take(database, follower)) == ["after", "just before"]

    await pass_eras(database)
    assert await take(database, follower) == []
    assert await database.fetch("SELECT FROM sessions WHERE era >= $1", follower._era) == []
