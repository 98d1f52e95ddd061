"""A session's kernel, as the model meets it."""

import gc

import psutil
import pytest

from tests.fakes.provider import cells, reply, sequence
from tests.processes import all_ended
from tests.stack import context_of, last_message, outcome, said
from wakeful_turns.context import Entry

RECALL = cells("await local.send(str(globals().get('x')))\nawait runtime.wait()")
REMEMBER = cells("import os\nx = 42\nawait local.send(str(os.getpid()))\nawait runtime.wait()")


async def test_variables_last_from_turn_to_turn_and_stay_in_their_session(stack):
    await stack.start(sequence(REMEMBER, RECALL))
    await stack.ask("remember")
    assert said(await stack.ask("recall")) == ["42"]
    assert said(await stack.ask("recall", session="Main")) == ["None"]
    assert "restarted" not in context_of(stack.provider.requests[1])


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("while True: pass", "1 s"),
        ("import time; time.sleep(600)", "1 s"),
        ("print('x' * 500_000)", "left out"),
        ("bytearray(10**10)", "memory"),
        ("import os; os._exit(3)", "Variables are gone"),
    ],
)
async def test_a_runaway_cell_gives_a_clear_result_and_the_next_works(stack, code, told):
    seconds = 1 if told == "1 s" else 60
    await stack.start(sequence(cells(code), reply("fine")), {"turns.cell_seconds": seconds})
    assert said(await stack.ask("go")) == ["fine"]
    result = last_message(stack.provider.requests[1])
    assert told in result and len(result) < 20_000


async def test_an_idle_kernel_is_closed_and_the_model_is_told_once(stack):
    await stack.start(sequence(REMEMBER, RECALL), {"turns.max_idle_kernels": 1})
    kernel = psutil.Process(int(said(await stack.ask("remember"))[0]))
    await stack.ask("take its place", session="other")
    await all_ended([kernel])
    assert said(await stack.ask("recall")) == ["None"]
    assert context_of(stack.provider.requests[-1]).count("variables and imports are gone") == 1


async def test_a_kernel_is_closed_after_its_idle_time(stack):
    await stack.start(sequence(REMEMBER), {"turns.idle_seconds": 1})
    await all_ended([psutil.Process(int(said(await stack.ask("remember"))[0]))])
    assert outcome(await stack.ask("again")) == "replied"


async def test_a_closed_sessions_context_is_freed_without_a_collection(stack):
    def held():
        entries = (one for one in gc.get_objects() if type(one) is Entry)
        return any("soon forgotten" in entry.message.text for entry in entries)

    await stack.start(sequence(REMEMBER), {"turns.idle_seconds": 1})
    gc.disable()
    try:
        kernel = psutil.Process(int(said(await stack.ask("soon forgotten"))[0]))
        await all_ended([kernel])
        assert not held()
    finally:
        gc.enable()


async def test_files_outlast_a_restart(stack):
    write = cells("open('note', 'w').write('kept')\nawait runtime.wait()")
    read = cells("await local.send(open('note').read())\nawait runtime.wait()")
    await stack.start(sequence(write, read))
    await stack.ask("write")
    await stack.restart_turns()
    assert said(await stack.ask("read")) == ["kept"]


async def test_help_describes_the_host_calls(stack):
    await stack.start(sequence(cells("help(local)"), reply("ok")))
    await stack.ask("go")
    assert "Say something in this conversation" in last_message(stack.provider.requests[1])
