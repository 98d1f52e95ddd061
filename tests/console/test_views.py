"""The inbox, an input's own views, and the keyboard."""

import json

from playwright.async_api import expect

from tests.console.browsing import shows_state
from tests.fakes.provider import cells, error, prose, reply, sequence

TWO_STEPS = (
    cells("print(6 * 7)", text="Multiply."),
    reply("It is forty-two.", reasoning="Report."),
)


async def test_the_inbox_gathers_all_sessions_and_empties(stack, open_console):
    console = await open_console(lambda request: error(503, "Down."))
    await console.link("Inbox").click()
    await expect(console.page.get_by_text("Nothing needs you")).to_be_visible()

    await stack.ask("It failed", session="a")
    await stack.client.stop_session("a")
    await stack.ask("It is held", session="a")
    stack.provider.script = lambda request: prose("Mumble.")
    await stack.ask("It got no reply", session="b")
    await expect(console.cards.locator(".state")).to_have_text(["No reply", "Held", "Failed"])

    await console.button("Dismiss", console.card("It failed")).click()
    await expect(console.cards).to_have_count(2)
    await console.button("Dismiss all").click()
    await console.button("Dismiss all", console.dialog).click()
    await expect(console.cards.locator(".state")).to_have_text(["Held"])

    stack.provider.script = lambda request: reply("Freed.")
    await console.button("Resume session").click()
    await expect(console.page.get_by_text("Nothing needs you")).to_be_visible()


async def test_scratchpad_and_diagnostics_are_apart_from_the_conversation(stack, open_console):
    settings = {"gateway.trace_url": "http://127.0.0.1/traces/{trace_id}"}
    console = await open_console(sequence(*TWO_STEPS), settings)
    page = console.page
    card = await console.send("Six sevens?")
    await shows_state(card, "Replied")
    await expect(card).not_to_contain_text("Multiply.")

    await console.link("Scratchpad", card).click()
    await expect(page.locator(".block pre")).to_contain_text(
        ["Multiply.", "print(6 * 7)", "42", "Report.", "local.send", "It is forty-two."]
    )

    await console.link("Diagnostics").click()
    (found,) = [found async for found in stack.client.inputs()]
    trace = console.link(found.trace_id)
    await expect(trace).to_have_attribute("href", f"http://127.0.0.1/traces/{found.trace_id}")
    await expect(page.get_by_role("row").last.get_by_role("cell").nth(6)).to_have_text("20")
    await page.locator("summary", has_text="turn_ended").click()
    await expect(page.locator(".events pre")).to_contain_text("INPUT_STATE_REPLIED")


async def test_a_turn_is_stepped_through_exported_and_forked(stack, open_console):
    console = await open_console(sequence(*TWO_STEPS))
    page = console.page
    found = await stack.ask("Six sevens?")
    await console.visit(f"input/{found.id}/requests")
    for number, request in enumerate(stack.provider.requests, 1):
        await expect(page.get_by_text(f"Request {number} of 2")).to_be_visible()
        await page.get_by_text("Exact body").click()
        assert json.loads(await page.locator(".exact").text_content()) == request
        await console.button("Next").click(force=True)

    async with page.expect_download() as download:
        await console.button("Export trace").click()
    lines = (await (await download.value).path()).read_text().splitlines()
    assert len([json.loads(line) for line in lines]) > len(await stack.events())

    stack.provider.script = lambda request: reply(f"Said by {request['model']}.")
    await console.button("Fork from here").click()
    await console.dialog.get_by_label("Name").fill("what-if")
    await console.dialog.get_by_label("Model").fill("another")
    await console.button("Fork").click()
    await expect(page.get_by_role("heading", name="what-if")).to_be_visible()
    await expect(page.locator(".speech")).to_have_text("Said by another.")


async def test_the_keyboard_alone_is_enough(stack, open_console):
    console = await open_console(sequence(error(503, "Down."), reply("There.")))
    page, keys = console.page, console.page.keyboard
    await expect(console.box).to_be_focused()
    await keys.type("Line one")
    await keys.press("Shift+Enter")
    await keys.type("line two\n")
    card = console.card("Line one")
    await shows_state(card, "Failed")
    assert [found.text async for found in stack.client.inputs()] == ["Line one\nline two"]

    await keys.press("Escape")
    await keys.press("k")
    await expect(card).to_be_focused()
    await console.tab_to(console.button("Retry"))
    await keys.press("Enter")
    await shows_state(card, "Replied")
    await expect(card).to_be_focused()

    await console.tab_to(console.button("Session"), "Shift+Tab")
    await keys.press("Enter")
    await console.tab_to(console.button("Stop…"))
    await keys.press("Enter")
    await expect(console.button("Cancel", console.dialog)).to_be_focused()
    await console.tab_to(console.button("Stop session"))
    await keys.press("Enter")
    await console.tab_to(console.button("Resume"))
    await keys.press("Enter")
    await stack.until("session_resumed")

    await keys.press("i")
    await expect(page.get_by_role("heading", name="Inbox")).to_be_focused()
    await keys.press("n")
    await keys.type("errands\n")
    await expect(page.get_by_placeholder("Message errands")).to_be_focused()


async def test_a_phone_reaches_the_views_through_the_menu(open_console):
    console = await open_console()
    await console.page.set_viewport_size({"width": 360, "height": 700})
    await shows_state(await console.send("unbroken" * 60), "Replied")
    scroller = console.page.locator(".scroller")
    assert await scroller.evaluate("scroller => scroller.scrollWidth") <= 360

    await expect(console.link("Status")).to_be_hidden()
    await console.button("Menu").click()
    await console.link("Status").click()
    await expect(console.page.get_by_role("region", name="gateway")).to_be_visible()
    await expect(console.link("Status")).to_be_hidden()
