"""`wakeful demo`, beside an installation that it must leave alone."""

import json
from pathlib import Path

import aiohttp

from tests.processes import Installation, eventually

STEPS = ["reply", "broken_hook", "case", "refused", "repaired", "new_session"]


async def test_the_demo_repairs_a_hook_leaves_the_console_open_and_cleans_up(tmp_path, provider):
    own = {"model.base_url": provider.base_url, "model.name": "own", "repair.enabled": "false"}
    async with Installation(tmp_path, own) as wakeful:
        demo = wakeful.start("demo", "--open", "--json")
        await eventually(lambda: demo.out.endswith("\n") or not demo.running)
        assert demo.running, demo.err
        told = json.loads(demo.out)
        steps = {step["name"]: "\n".join(step["lines"]) for step in told["steps"]}
        assert (told["model"], list(steps)) == ("scripted", STEPS)
        assert f"{2**100:,}" in steps["reply"] and "No new check fails" in steps["refused"]
        assert "checks/test_spam.py" in steps["repaired"] and "I am here" in steps["new_session"]
        async with aiohttp.ClientSession() as http, http.get(told["console_url"]) as page:
            assert page.ok
        assert (await demo.stop()).code == 0
    assert not Path(told["home"]).exists() and provider.requests == []
