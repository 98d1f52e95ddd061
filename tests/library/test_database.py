"""Migrations, and the journal's guards in Postgres itself."""

import asyncio

import asyncpg
import pytest

from wakeful.database import connected, migrations
from wakeful.errors import RefusedError, UnavailableError
from wakeful.journal.admitting import NewInput, admission_event, admit, locked_session
from wakeful.journal.events import FAILED, HELD, stamp
from wakeful.journal.working import ClaimedJournal, Lease, LeaseLostError
from wakeful.settings import Settings
from wakeful_protos.journal.v1.event_pb2 import Event, InputAdmitted, InputsHeld, StateChange


@pytest.fixture
def settings(database_url):
    return Settings(database={"url": database_url})


@pytest.fixture
async def database(settings):
    async with connected(settings) as database:
        yield database


async def submit(database, name, session="main"):
    event = admission_event(InputAdmitted(input_id=name, attempt=1, text=name))
    await admit(database, [NewInput(session, True, name, name, b"", 1, event)])


def ending(name, state=HELD):
    change = StateChange(input_id=name, attempt=1, state=state, reason="why")
    return stamp(Event(inputs_held=InputsHeld(), changes=[change]), 1)


async def claiming(database):
    lease = Lease(database, 60)
    await lease.renew()
    claims = sorted(await lease.sweep([]), key=lambda claim: claim.name)
    return lease, [ClaimedJournal(lease, claim) for claim in claims]


async def test_services_that_start_together_migrate_once(settings):
    async def start():
        async with connected(settings) as database:
            return len(await database.fetch("TABLE migrations"))

    assert await asyncio.gather(*(start() for _ in range(4))) == [len(migrations())] * 4


async def test_a_newer_schema_is_refused(settings, database):
    await database.fetch("INSERT INTO migrations VALUES ('999_future.sql')")
    with pytest.raises(RefusedError, match="Upgrade Wakeful"):
        async with connected(settings):
            pass


async def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    url = f"postgresql://me:hunter2hunter2@/db?host={tmp_path}"
    with pytest.raises(UnavailableError, match=r"Check database\.url") as refusal:
        async with connected(Settings(database={"url": url})):
            pass
    assert "hunter2" not in str(refusal.value)


async def test_only_one_live_worker_gets_a_session(database):
    await submit(database, "a")
    claims = await asyncio.gather(*(claiming(database) for _ in range(4)))
    assert sorted(len(journals) for _, journals in claims) == [0, 0, 0, 1]


async def test_an_append_behind_the_journal_returns_what_it_missed(database):
    await submit(database, "a")
    _, (journal,) = await claiming(database)
    await submit(database, "b")
    (missed,) = await journal.append(1, [ending("a")])
    assert missed.input_admitted.text == "b"
    assert await journal.append(2, [ending("a")]) == []


async def test_an_append_that_is_repeated_after_an_outage_counts_once(database):
    await submit(database, "a")
    _, (journal,) = await claiming(database)
    assert [await journal.append(1, [ending("a")]) for _ in range(2)] == [[], []]
    assert len(await journal.read(0)) == 2


async def test_a_worker_that_lost_its_lease_is_fenced_off(database):
    await submit(database, "a")
    first, (stale,) = await claiming(database)
    await first.resign()
    _, (current,) = await claiming(database)
    with pytest.raises(LeaseLostError):
        await stale.append(1, [ending("a")])
    assert await current.read(1) == []


async def test_an_ended_attempt_never_changes_and_a_bad_append_fails_no_neighbour(database):
    await submit(database, "a", "one")
    await submit(database, "b", "two")
    _, (one, two) = await claiming(database)
    async with locked_session(database, "one") as session:
        await session.append(ending("a", FAILED))
    bad, good = await asyncio.gather(
        one.append(2, [ending("a")]), two.append(1, [ending("b")]), return_exceptions=True
    )
    assert isinstance(bad, asyncpg.RaiseError) and good == []
