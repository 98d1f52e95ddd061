"""A change of behavior that waits for the operator shows its diff, as text."""

from playwright.async_api import expect

from tests.releases.agent import Agent, activating, example, obedient


async def test_a_held_change_shows_its_diff_and_goes_live_on_approval(stack, open_console):
    console = await open_console(obedient)
    agent = Agent(stack)
    await agent.publish(example("wrong-branch"))
    await agent.run(
        activating(example("wrong-branch", "repair") | {"soul.md": "<b>Bo\u202e</b>\n"})
    )

    call = console.page.locator(".call")
    await expect(call.locator(".added").last).to_have_text("+<b>BoU+202E</b>")
    await expect(call).to_contain_text("It changes soul.md.")
    await expect(call).to_contain_text("test_a_person_can_mention_the_agent")
    await expect(console.page.get_by_label("Also grant")).to_have_count(0)
    await console.button("Approve").click()
    await expect(console.page.locator(".speech")).to_contain_text("now live")
    assert (await agent.latest()).approved
