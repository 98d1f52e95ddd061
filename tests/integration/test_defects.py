"""Each example defect does what its description says, and its repair passes the gate."""

import pytest

from tests.releases.agent import DEFECTS, Agent, activating, description, example, obedient
from wakeful.behavior.vocabulary import name_of
from wakeful.rpc.replicas import replicas_of
from wakeful_protos.releases.v1.releases_pb2 import AttendRequest, HookEvent


async def results(agent, messages):
    if "cell" in messages[0]:
        outputs = [await agent.output(each["cell"], "user") for each in messages]
        return ["raised" if "Traceback" in output else output for output in outputs]
    events = [
        HookEvent(source=m["source"], text=m["text"], addressed=m["source"] != "discord.ambient")
        for m in messages
    ]
    async with replicas_of(agent.stack.settings, "releases") as releases:
        return list(
            map(name_of, (await releases.call("Attend", AttendRequest(events=events))).decisions)
        )


@pytest.mark.parametrize("name", sorted(file.parent.name for file in DEFECTS.glob("*/defect.toml")))
async def test_a_defect_shows_until_it_is_repaired(stack, name):
    await stack.start(obedient, services=["releases", "admission", "turns", "gateway"])
    agent, about = Agent(stack), description(name)
    messages = about["symptoms"] + about["probes"]
    await agent.publish(example(name))
    assert await results(agent, messages) == [each["before"] for each in messages]

    if about["expected"] == "repair":
        asked = await agent.run(activating(example(name, "repair")))
        if name == "broken-skill":
            await stack.settled(await stack.client.approve(asked.id))
        assert (await agent.latest()).proof
    assert await results(agent, messages) == [each["after"] for each in messages]
