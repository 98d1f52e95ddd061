"""Bugs, lost hints and a database that turns connections away."""

from urllib.parse import urlsplit

import asyncpg
import psutil

from tests.fakes.provider import cells, sequence
from tests.processes import all_ended, eventually
from tests.stack import outcome
from wakeful_turns.loop import showing
from wakeful_turns.worker import Worker

BUSY = """
import os, time
await local.send(str(os.getpid()))
try: time.sleep(600)
finally: open("stopped", "w").close()
"""


async def test_an_input_whose_turn_cannot_start_fails_and_blocks_no_other(stack, monkeypatch):
    shown = showing._shown

    def buggy(item, rules):
        assert item.admitted.text != "poison"
        return shown(item, rules)

    monkeypatch.setattr(showing, "_shown", buggy)
    monkeypatch.setattr("wakeful_turns.worker._SWEEP_SECONDS", 0.05)
    client = await stack.start()
    await stack.ask("before")
    poison = await client.submit("poison")
    assert outcome(await stack.ask("after")) == "replied"
    assert outcome(await stack.settled(poison)) == "failed(crash_loop)"
    # The audit's replay would meet the bug too, if "after" was admitted between two crashes.
    monkeypatch.setattr(showing, "_shown", shown)


async def test_with_every_hint_lost_work_is_found_and_a_cancel_stops_the_cell(stack, monkeypatch):
    monkeypatch.setattr(Worker, "hint", lambda worker, session_id: None)
    client = await stack.start(sequence(cells(BUSY)))
    found = await client.submit("go")
    await stack.until("spoke")
    await client.cancel(found.id)
    await eventually((await stack.workspace() / "stopped").exists)


async def test_a_worker_that_is_fenced_off_closes_its_kernel_unasked(stack):
    client = await stack.start(sequence(cells(BUSY), cells("await runtime.wait()")))
    found = await client.submit("go")
    kernel = psutil.Process(int((await stack.until("spoke")).spoke.text))
    async with stack.sql() as sql:
        await sql.execute(
            "INSERT INTO workers VALUES (gen_random_uuid(), now() + interval '1 hour', 'other');"
            "UPDATE sessions SET epoch = epoch + 1,"
            " worker_id = (SELECT id FROM workers WHERE place = 'other')"
        )
    await all_ended([kernel])
    assert outcome(await client.get_input(found.id)) == "running"


async def test_work_goes_on_after_the_database_refused_connections(stack, postgres_url, caplog):
    await stack.start(settings={"turns.lease_seconds": 0.5})
    name = urlsplit(stack.database_url).path[1:]
    admin = await asyncpg.connect(postgres_url)
    await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    await admin.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name
    )
    await eventually(lambda: caplog.text.count("not currently accepting") >= 2)
    await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    await admin.close()
    assert outcome(await stack.ask("hi")) == "replied"
