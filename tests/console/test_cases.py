"""Cases in the console."""

from playwright.async_api import expect

from tests.console.browsing import Console, sign_in_link
from tests.maintenance.scene import Scene, activating, repair_of
from tests.stack import outcome


async def test_a_repair_is_told_shown_and_its_ignored_messages_answered(
    stack, browser, monkeypatch
):
    scene = await Scene(stack, monkeypatch).start()
    console = await Console.open(browser, await sign_in_link(scene.client))
    page = console.page
    await console.link("Cases").click()
    await expect(page.get_by_text("No cases")).to_be_visible()

    await scene.publish("wrong-branch")
    scene.repair = activating(repair_of("wrong-branch"))
    ignored = [await scene.hear(text, session=text) for text in ("first", "second")]
    await scene.at_rest()
    await expect(console.cards).to_contain_text("2 failures in 2 sessions")

    await console.visit("inbox")
    await expect(console.cards.locator(".diff .removed")).to_contain_text("event.from_bot")
    await expect(console.button("Answer the ignored messages")).to_be_visible()
    await console.link("Open the case").click()
    await expect(page.get_by_role("img", name="2 before the repair, 0 after")).to_be_visible()
    await expect(page.locator(".timeline > li")).to_contain_text(
        ["Failure in first", "Failure in second", "A repair started", "went live"]
    )

    await console.button("Answer 2 ignored messages").click()
    await expect(console.button("Answer 2 ignored messages")).to_be_hidden()
    assert [outcome(await stack.settled(found)) for found in ignored] == ["replied"] * 2
    await scene.hear("Who is on call?")
    await expect(page.locator(".timeline > li").last).to_contain_text("Helped")
