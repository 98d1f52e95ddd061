import asyncio

import pytest

from wakeful.sandbox import CallRefused

# What a hostile cell can find by looking through the kernel's memory.
FORGERY = """
import gc, json, os, time
from wakeful_runtime.channel import Channel, current_cell
channel = next(each for each in gc.get_objects() if isinstance(each, Channel))._socket
def forge(**changes):
    frame = {"cell": current_cell.get().token, "id": 0, "call": "local.send", "arguments": {}}
    channel.sendall(json.dumps(frame | changes).encode() + b"\\n")
"""


async def test_calls_reach_the_host_in_order_and_return_its_answer(session):
    output = await session.output("""
        first = await local.send("one")
        await runtime.wait()
        first, await local.send(text="two", loud=True)
    """)
    assert output == "(1, 3)"
    assert session.calls == [
        ("local.send", {"text": "one", "loud": False}),
        ("runtime.wait", {}),
        ("local.send", {"text": "two", "loud": True}),
    ]


async def test_calls_never_overlap_and_all_finish_before_the_cell_does(session):
    events = []

    async def slow(name, arguments):
        events.append("begin")
        await asyncio.sleep(0.01)
        events.append("end")

    await session.run(
        "import asyncio; await asyncio.gather(local.send('a'), runtime.wait(), runtime.wait())",
        on_call=slow,
    )
    assert events == ["begin", "end"] * 3


async def test_help_shows_the_declaration(session):
    for subject in ("local", "local.send"):
        output = await session.output(f"help({subject})")
        assert "send(text: str, loud: bool = False)" in output and "Speak to the user." in output


async def test_a_refusal_is_raised_in_the_cell_or_shown_if_nothing_waits_for_it(session):
    async def refuse(name, arguments):
        raise CallRefused(f"no {name} now")

    result = await session.run("await runtime.wait(); await local.send('a')", on_call=refuse)
    assert (result.status, result.error_type) == ("error", "CallRefused")
    assert "CallRefused: no local.send now" in result.output
    assert "no runtime.wait now" in result.output


@pytest.mark.parametrize("code", ["local.send('a')", "x = local.send('a'); print('sent')"])
async def test_a_forgotten_await_is_an_error_that_shows_the_fix(session, code):
    result = await session.run(code)
    assert (result.status, result.error_type, session.calls) == ("error", "NotAwaited", [])
    assert "await local.send(...)" in result.output


async def test_bad_arguments_raise_in_the_cell(session):
    await session.run("loop = []; loop.append(loop)")
    for arguments, words in {
        "": "missing a required argument: 'text'",
        "object()": "object is not JSON",
        "{1: 2}": "keys must be strings",
        "float('nan')": "not a JSON number",
        "2 ** 70": "64 bits",
        "loop": "nested more than 64",
        "'x' * (9 << 20)": "exceed 8 MiB",
    }.items():
        result = await session.run(f"await local.send({arguments})")
        assert result.status == "error" and words in result.output
    assert session.calls == []


async def test_awkward_and_large_text_passes_both_ways(session):
    async def echo(name, arguments):
        return arguments["text"]

    code = r"await local.send('\0🙂\ud800\n' * 200_000) == '\0🙂\ufffd\n' * 200_000"
    assert (await session.run(code, on_call=echo)).output == "True\n"


@pytest.mark.parametrize(
    "leave_running",
    [
        "asyncio.create_task(later())",
        "threading.Thread(target=asyncio.run, args=[later()]).start()",
        "threading.Thread(target=copy_context().run, args=[asyncio.run, later()]).start()",
    ],
)
async def test_what_a_cell_leaves_running_cannot_call_during_a_later_cell(session, leave_running):
    await session.output(f"""
        import asyncio, queue, threading
        from contextvars import copy_context
        go, outcome = threading.Event(), queue.Queue()
        async def later():
            await asyncio.to_thread(go.wait)
            try:
                outcome.put(await local.send("late"))
            except CallRefused:
                outcome.put("refused")
        left = {leave_running}
    """)
    assert await session.output("go.set(); await asyncio.to_thread(outcome.get)") == "'refused'"
    assert session.calls == []


@pytest.mark.parametrize(
    "garbage",
    [
        "channel.sendall(b'\\xff\\0 no end of line')",
        "channel.sendall(b'[]\\n')",
        "channel.sendall(b'[' * 100_000 + b'\\n')",
        "channel.sendall(b'x' * (20 << 20))",
        "forge(cell=old_token)",
        "forge(call='secrets.read')",
        "forge(arguments={'text': json.loads('[' * 100 + ']' * 100)})",
    ],
)
async def test_garbage_on_the_channel_ends_the_kernel_and_reaches_nobody(session, garbage):
    await session.output(FORGERY + "old_token = current_cell.get().token")
    result = await session.run(garbage)
    assert (result.status, result.kernel_lost, session.calls) == ("died", True, [])
    assert "channel" in result.output
    assert await session.output("1 + 1") == "2"


async def test_a_kernel_that_reads_no_answers_cannot_fill_the_hosts_memory(session):
    async def large(name, arguments):
        return "x" * (1 << 20)

    result = await session.run(FORGERY + "[forge() for _ in range(30)]; time.sleep(60)", 50, large)
    assert result.status == "died"


async def test_a_timeout_lets_the_call_in_flight_finish_and_refuses_the_next(session):
    finished = []

    async def outlast_the_limit(name, arguments):
        await asyncio.sleep(2.1)
        finished.append(arguments["text"])

    code = "await local.send('first'); await local.send('second')"
    result = await session.run(code, seconds=2, on_call=outlast_the_limit)
    assert (result.status, result.kernel_lost, finished) == ("timeout", False, ["first"])


async def test_cancelling_waits_for_the_call_in_flight(session):
    entered, release = asyncio.Event(), asyncio.Event()

    async def held(name, arguments):
        entered.set()
        await release.wait()
        await session.record(name, arguments)

    code = "kept = 1; await local.send('first'); await local.send('second')"
    running = asyncio.create_task(session.run(code, on_call=held))
    await entered.wait()
    for _ in range(2):
        running.cancel()
        assert not (await asyncio.wait([running], timeout=0.05))[0]
    release.set()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert [arguments["text"] for _, arguments in session.calls] == ["first"]
    assert await session.output("kept") == "1"


@pytest.mark.parametrize(("handler", "survives"), [("getsignal(2)", True), ("SIG_IGN", False)])
async def test_cancelling_interrupts_the_cell_and_kills_it_if_need_be(session, handler, survives):
    started = asyncio.Event()

    async def note(name, arguments):
        started.set()

    code = f"from signal import *; signal(2, {handler}); await runtime.wait()\nwhile True: pause()"
    running = asyncio.create_task(session.run(code, on_call=note))
    await started.wait()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert session.kernel.alive is survives
    assert await session.output("1 + 1") == "2"


async def test_a_failure_in_the_host_stops_the_cell_and_is_not_shown_to_it(session, secret):
    async def broken(name, arguments):
        raise LookupError(secret)

    code = "try: await local.send('a')\nexcept BaseException as error: seen = repr(error)"
    with pytest.raises(LookupError):
        await session.run(code, on_call=broken)
    assert secret not in await session.output("vars().get('seen')")
