"""Writes this version's fixtures: `python -m tests.stored.make`. Never rewrite a released one."""

import asyncio
import importlib.metadata
import tempfile
from pathlib import Path

from tests.fakes.provider import FakeProvider, text_of
from tests.processes import Installation, model
from tests.releases import agent
from tests.stored.test_stored import QUESTION

POST = f"{agent.RUN}await web.fetch('https://shop.example/orders', method='POST', body='tea')"


def script(request):
    if len(request["messages"]) == 2 and "[runtime: a repair" in text_of(request["messages"][1]):
        order = agent.RUN + agent.activating(agent.example("wrong-branch", "repair"))
        request = {"messages": [{"role": "user", "content": order}] * 2}
    return agent.obedient(request)


async def live(wakeful):
    async def run(*arguments):
        result = await wakeful.run(*arguments)
        assert result.code == 0, result.err
        return result

    await run("send", QUESTION)
    await run("send", f"{agent.RUN}open('kept.txt', 'w').write('still here')")
    await wakeful.run("send", POST, "--session", "shopping")
    await run("memory", "add", "The spare key is under the blue pot.")
    await run("schedules", "add", "A new year", "--cron", "0 9 1 1 *", "--session", "diary")
    await run("token", "create", "shop", "--session", "shop.*")
    await run("behavior", "publish", agent.DEFECTS / "wrong-branch/behavior", "--replace")
    async with wakeful.client() as client:
        for number, symptom in enumerate(agent.description("wrong-branch")["symptoms"]):
            text, source = symptom["text"], symptom["source"]
            await client.submit(text, source=source, session=f"channel-{number}", wait=True)
    while "Repaired" not in (await run("cases")).out:
        await asyncio.sleep(1)


async def main():
    stem = Path(__file__).resolve().with_name(importlib.metadata.version("wakeful"))
    with tempfile.TemporaryDirectory() as folder:
        async with (
            FakeProvider(script) as provider,
            Installation(Path(folder), model(provider)) as wakeful,
        ):
            launcher = await wakeful.up()
            await live(wakeful)
            await wakeful.run("export", "--session", "repair.1", "--out", f"{stem}.jsonl", "--yes")
            await launcher.stop()
            print((await wakeful.run("backup", f"{stem}.zip", "--yes")).out)


if __name__ == "__main__":
    asyncio.run(main())
