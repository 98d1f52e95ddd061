"""Migrations, and the journal's guards in Postgres itself."""

import asyncio

import asyncpg
import pytest

from tests.processes import eventually
from wakeful.database import connected, migrations
from wakeful.errors import RefusedError, UnavailableError
from wakeful.journal import EVENTS_CHANNEL, WATCHING, WORK_CHANNEL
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


async def test_a_large_batch_keeps_each_sessions_order_and_hints_at_every_one(settings, database):
    sessions = [f"{number:064}" for number in range(400)]
    new = [
        NewInput(session, True, name, name, b"", 1, admission_event(InputAdmitted(input_id=name)))
        for name, session in ((f"i{n}", sessions[n % 400]) for n in range(1200))
    ]
    hints = {EVENTS_CHANNEL: set(), WORK_CHANNEL: set()}
    listener = await asyncpg.connect(settings.database_url)
    await listener.execute(WATCHING)
    for channel in hints:
        await listener.add_listener(channel, lambda *it: hints[it[2]].update(it[3].split()))

    verdicts = [one.verdict for one in await admit(database, new, most_open=2)]

    assert verdicts == ["admitted"] * 800 + ["full"] * 400
    await eventually(lambda: [len(heard) for heard in hints.values()] == [400, 400])
    await listener.close()
    counts = "SELECT DISTINCT last_seq, open_inputs, open_bytes FROM sessions"
    assert [tuple(row) for row in await database.fetch(counts)] == [(2, 2, 2)]
    order = "SELECT DISTINCT seq, substr(id, 2)::int / 400 FROM inputs ORDER BY 1"
    assert [tuple(row) for row in await database.fetch(order)] == [(1, 0), (2, 1)]


async def test_a_connection_that_the_server_closed_is_not_used_again(settings, database):
    ((pid,),) = await database.fetch("SELECT pg_backend_pid()")
    other = await asyncpg.connect(settings.database_url)
    await other.execute("SELECT pg_terminate_backend($1, 60000)", pid)
    await other.close()
    slow = (database.fetch("SELECT pg_backend_pid(), pg_sleep(0.01)") for _ in range(20))
    assert pid not in {rows[0][0] for rows in await asyncio.gather(*slow)}
