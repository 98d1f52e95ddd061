"""What each released version stored must open, whole, in this one. `make.py` adds a version."""

from pathlib import Path

import pytest

from tests.audit import audit_journals
from tests.fakes.provider import FakeProvider, cells, reply, sequence
from tests.processes import Installation, model

VERSIONS = ["0.1.0", "0.2.0"]
QUESTION = "Where does the night train to Vienna leave from?"


@pytest.mark.parametrize("version", VERSIONS)
async def test_it_restores_replays_and_carries_on(tmp_path, database_url, version):
    backup = Path(__file__).with_name(f"{version}.zip")
    script = sequence(cells("print(open('kept.txt').read())"), reply("Found."))
    async with (
        FakeProvider(script) as provider,
        Installation(tmp_path, {**model(provider), "database.url": database_url}) as wakeful,
    ):

        async def output(*arguments):
            result = await wakeful.run(*arguments)
            assert result.code == 0, result.err
            return result.out

        await output("replay", backup.with_suffix(".jsonl"))
        await output("restore", backup)
        launcher = await wakeful.up()
        assert "held(approval)" in await output("inputs", "--session", "shopping")
        assert "blue pot" in await output("memory", "search", "spare key")
        assert "Vienna" in await output("memory", "search", "night train")
        assert "A new year" in await output("schedules")
        assert "shop.*" in await output("token", "list")
        assert "checks/test_" in await output("cases", "show", "1")
        assert await output("send", "And my file?") == "Found.\n"
        await launcher.stop()
    assert QUESTION in str(provider.requests[0])
    assert "still here" in provider.requests[1]["messages"][-1]["content"]
    await audit_journals(database_url)
