"""Stop, resume, reset and delete."""

import psutil
import pytest

from tests.fakes.provider import cells, reply, sequence
from tests.processes import all_ended, eventually
from tests.stack import Gate, context_of, outcome, said
from wakeful.errors import NotFoundError

ENDLESS = cells("import os, time\nawait local.send(str(os.getpid()))\ntime.sleep(600)")


async def test_a_stop_holds_running_and_new_inputs_until_resume_across_a_restart(stack):
    client = await stack.start(sequence(ENDLESS, reply("back")))
    running = await client.submit("first")
    await stack.until("spoke")
    assert (await client.stop_session("main")).stopped
    assert outcome(await stack.settled(running)) == "held(session_stopped)"
    await stack.restart_turns()
    later = await stack.ask("second")
    assert outcome(later) == "held(session_stopped)" and "resumed" in later.detail
    assert len(stack.provider.requests) == 1

    await client.resume_session("main")
    assert [said(await stack.settled(found))[-1] for found in (running, later)] == ["back"] * 2
    assert len(await stack.events("cell_started")) == 2


async def test_a_reset_gives_a_fresh_context_and_kernel_and_keeps_history_and_files(stack):
    keep = cells("x = 1\nopen('file', 'w').close()\nawait runtime.wait()")
    look = cells("import os\nawait local.send(str(('x' in globals(), os.path.exists('file'))))")
    client = await stack.start(sequence(keep, look, cells("await runtime.wait()")))
    await stack.ask("the old topic")
    await client.reset_session("main")
    assert said(await stack.ask("look")) == ["(False, True)"]
    assert "the old topic" not in context_of(stack.provider.requests[1])
    assert len([found async for found in client.inputs()]) == 2


@pytest.mark.parametrize("during", ["model_requested", "spoke"])
async def test_a_reset_cancels_what_runs(stack, during):
    client = await stack.start(sequence(ENDLESS if during == "spoke" else Gate(None)))
    running = await client.submit("first")
    await stack.until(during)
    await stack.provider.wait_for_requests(1)
    stack.provider.script = sequence(reply("fresh"))
    await client.reset_session("main")
    assert outcome(await stack.settled(running)) == "failed(cancelled)"
    assert said(await stack.ask("second")) == ["fresh"]


async def test_delete_leaves_no_row_file_or_process(stack):
    client = await stack.start(sequence(ENDLESS, reply("new")))
    found = await client.submit("secret plans")
    kernel = psutil.Process(int((await stack.until("spoke")).spoke.text))
    workspace = await stack.workspace()
    await client.delete_session("main")
    await all_ended([kernel])
    await eventually(lambda: not workspace.exists())
    with pytest.raises(NotFoundError):
        await client.get_input(found.id)
    async with stack.sql() as sql:
        for table in ("events", "inputs", "attempts"):
            assert await sql.fetchval(f"SELECT count(*) FROM {table}") == 0
    assert said(await stack.ask("again")) == ["new"]
    assert "secret plans" not in context_of(stack.provider.requests[-1])


async def test_a_delete_with_no_worker_is_finished_by_the_next(stack, monkeypatch):
    monkeypatch.setattr("wakeful_gateway.servicer._REMOVAL_CHECKS", 0)
    client = await stack.start()
    await stack.ask("hi")
    workspace = await stack.workspace()
    await stack.stop("turns")
    await client.delete_session("main")
    assert workspace.exists()
    await stack.start(services=["turns"])
    await eventually(lambda: not workspace.exists())


async def test_a_reset_also_cancels_work_that_a_stop_had_held(stack):
    client = await stack.start(sequence(ENDLESS, reply("new")))
    begun = await client.submit("first")
    await stack.until("spoke")
    await client.stop_session("main")
    waiting = await stack.ask("second")
    await client.reset_session("main")
    await client.resume_session("main")
    assert said(await stack.settled(waiting)) == ["new"]
    assert outcome(await stack.settled(begun)) == "failed(cancelled)"
