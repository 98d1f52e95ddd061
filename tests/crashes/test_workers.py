"""Workers that die, freeze, leave or compete."""

import asyncio
import os
import signal

from tests.fakes.provider import cells, reply, sequence
from tests.processes import eventually
from tests.stack import Gate, context_of, events_of, outcome, said, until
from wakeful.journal.events import kind_of
from wakeful_turns.loop.decide import MOST_CRASHES

COUNTED = "open('runs', 'a').write('x')\n"
AWAIT_GO = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\n"


async def workspace_of(wakeful, client):
    return wakeful.home.workspaces / (await client.get_session("main")).workspace


async def test_two_workers_take_up_a_half_done_turn_while_an_input_arrives(
    wakeful, client, provider
):
    half_done = cells(f"{COUNTED}await local.send('Part one.')\n{AWAIT_GO}")
    provider.script = sequence(half_done, reply("The rest."))
    worker = await wakeful.serve("turns")
    first = await client.submit("first")
    await until(client, "spoke")
    await worker.kill()
    # On a busy machine, the one that wins must not lose the session to the other.
    rivals = [wakeful.serve("turns", settings={"turns.lease_seconds": 60}) for _ in range(2)]
    *_, second = await asyncio.gather(*rivals, client.submit("second"))
    assert said(await client.get_input(first.id, wait=True)) == ["Part one.", "The rest."]
    assert said(await client.get_input(second.id, wait=True)) == ["The rest."]
    assert len(provider.requests) == 2
    told = context_of(provider.requests[1])
    assert "kernel was lost" in told and "do not send them again:\n- Part one." in told
    assert (await workspace_of(wakeful, client) / "runs").read_text() == "x"


async def test_a_cell_five_times_longer_than_the_lease_runs_once(wakeful, client, provider):
    provider.script = sequence(cells(f"{COUNTED}import time\ntime.sleep(10)"), reply("Done."))
    settings = {"turns.lease_seconds": 2}
    await asyncio.gather(*(wakeful.serve("turns", settings=settings) for _ in range(2)))
    assert said(await client.submit("go", wait=True)) == ["Done."]
    assert await events_of(client, "recovered") == []
    assert (await workspace_of(wakeful, client) / "runs").read_text() == "x"


async def test_a_worker_that_froze_past_its_lease_can_write_nothing(wakeful, client, provider):
    late = cells(f"{COUNTED}{AWAIT_GO}open('late', 'w').close()\nawait local.send('Late.')")
    gate = Gate(reply("From the second."))
    provider.script = sequence(late, gate)
    frozen = await wakeful.serve("turns")
    found = await client.submit("go")
    workspace = await workspace_of(wakeful, client)
    await eventually((workspace / "runs").exists)
    processes = frozen.descendants()
    os.kill(frozen.pid, signal.SIGSTOP)

    await wakeful.serve("turns", settings={"turns.lease_seconds": 60})
    await gate.reached.wait()
    (workspace / "go").touch()
    await eventually((workspace / "late").exists)
    before = await events_of(client)
    os.kill(frozen.pid, signal.SIGCONT)
    await eventually(lambda: len(frozen.descendants()) < len(processes))
    assert await events_of(client) == before

    gate.open()
    assert said(await client.get_input(found.id, wait=True)) == ["From the second."]
    assert (workspace / "runs").read_text() == "x"


async def test_an_input_that_keeps_killing_its_worker_fails_and_blocks_no_other(
    wakeful, client, provider
):
    provider.script = Gate(None)
    found = await client.submit("poison")
    for crashes in range(MOST_CRASHES):
        worker = await wakeful.serve("turns", settings={"turns.lease_seconds": 600})
        await provider.wait_for_requests(crashes + 1)
        await worker.kill()
    provider.script = sequence(reply("Well again."))
    await wakeful.serve("turns")
    assert outcome(await client.get_input(found.id, wait=True)) == "failed(crash_loop)"
    assert said(await client.submit("next", wait=True)) == ["Well again."]


async def test_sigterm_lets_the_step_finish_and_hands_over_at_once(wakeful, client, provider):
    provider.script = sequence(cells(f"{COUNTED}{AWAIT_GO}print('finished')"), reply("Done."))
    leaving = await wakeful.serve("turns", settings={"turns.lease_seconds": 600})
    found = await client.submit("go")
    workspace = await workspace_of(wakeful, client)
    await eventually((workspace / "runs").exists)
    stopped = asyncio.create_task(leaving.stop())
    await eventually(lambda: "running steps" in leaving.err)
    (workspace / "go").touch()
    assert (await stopped).code == 0
    assert kind_of((await events_of(client))[-1]) == "handed_over"

    await wakeful.serve("turns")
    assert said(await client.get_input(found.id, wait=True)) == ["Done."]
    assert "finished" in context_of(provider.requests[1])
