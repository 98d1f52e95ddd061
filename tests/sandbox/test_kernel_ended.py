import pytest

from wakeful.sandbox import CellEnded, CellResult

STUBBORN = """
import asyncio, os
kept = 1
async def plain():
    print("before")
    await local.send("end")
    os.mkdir("after")
async def beside():
    os.mkdir("after")
async def stubborn():
    try:
        await plain()
    except BaseException:
        os.mkdir("after")
    finally:
        await local.send("again")
"""


@pytest.fixture
def run(session):
    async def end(name, arguments):
        await session.record(name, arguments)
        raise CellEnded

    async def run(code):
        result = await session.run(STUBBORN + code, on_call=end)
        await session.output("import asyncio, gc; gc.collect(); await asyncio.sleep(0.01)")
        assert len(session.calls) == 1
        assert not (session.workspace / "after").exists()
        return result

    return run


@pytest.mark.parametrize(
    "code",
    [
        "await stubborn()",
        "await asyncio.gather(stubborn(), local.send('beside'), return_exceptions=True)",
        "await asyncio.gather(stubborn(), beside())",
        "await asyncio.wait_for(stubborn(), 30)",
        "asyncio.run(plain())",
    ],
)
async def test_an_ended_cell_stops_at_the_call_and_keeps_its_variables(session, run, code):
    assert await run(code) == CellResult("ended", "before\n", "", kernel_lost=False)
    assert await session.output("kept + await local.send('next')") == "3"


@pytest.mark.parametrize(
    "code", ["asyncio.run(stubborn())", "await asyncio.to_thread(asyncio.run, stubborn())"]
)
async def test_a_cell_that_cannot_be_left_suspended_loses_its_kernel(run, code):
    result = await run(code)
    assert (result.status, result.kernel_lost) == ("ended", True)
    assert "Variables are gone" in result.output and "Traceback" not in result.output


async def test_a_cell_that_has_imported_nothing_is_left_suspended_too(session):
    async def end(name, arguments):
        raise CellEnded

    code = "kept = 1\ntry: await local.send('end')\nfinally: kept = 2"
    assert await session.run(code, on_call=end) == CellResult("ended", "", "", kernel_lost=False)
    assert await session.output("import gc; gc.collect(); kept") == "1"


async def test_after_a_one_way_call_the_cell_stops_at_its_next(run):
    assert (await run("await runtime.wait(); await stubborn()")).status == "ended"


async def test_a_cell_that_defines_code_has_an_event_loop_as_one_that_imports_does(session):
    code = "class Odd:\n    def __await__(self): yield 1\nawait Odd()"
    assert "Task got bad yield" in (await session.run(code)).output
