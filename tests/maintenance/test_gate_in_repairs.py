"""What the gate asks of a repair, beyond what it asks of any change."""

from tests.fakes.provider import cells, reply, sequence
from tests.releases.agent import HOOK, Agent, activating, check_that, example
from tests.stack import last_message, outcome

BROKEN, REPAIR = example("wrong-branch"), example("wrong-branch", "repair")


async def test_a_repair_finds_a_draft_and_must_mend_the_cases_own_messages(stack):
    only_hello = {
        HOOK: BROKEN[HOOK].replace("event.from_bot", "event.text == 'Hello'"),
        "checks/test_hello.py": check_that("discord.mention", "Hello", "wake"),
    }
    script = sequence(
        cells(f"print(open('behavior-draft/{HOOK}').read(), hasattr(behavior, 'request_repair'))"),
        cells(activating(only_hello)),
        cells(activating(REPAIR)),
        reply("Mended."),
    )
    await stack.start(script, {"repair.require_approval": "true"})
    agent = Agent(stack)
    await agent.publish(BROKEN)
    for text in ("Anyone?", "Still there?"):
        await agent.hear(text)

    await stack.provider.wait_for_requests(1)
    (asked,) = [found async for found in stack.client.inputs("repair.1")]
    held = await stack.settled(asked)
    _, read, refused = map(last_message, stack.provider.requests)
    assert read == f"{BROKEN[HOOK]} False"
    assert "of the case still fail:\n  2 x discord.mention: ignore -> ignore" in refused
    # With that setting, even a proven repair waits.
    assert outcome(held) == "held(approval)"
    assert "repair.require_approval" in held.effect.proposal.review.reservations[0]
    assert (await agent.latest()).epoch == 2
    await stack.settled(await stack.client.approve(held.id))
    assert await agent.decides("Now?") == "directed"
