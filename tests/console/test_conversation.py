"""Cards show the durable truth, live, in every tab."""

from collections import Counter

from playwright.async_api import expect

from tests.console.browsing import Console, fill_session, shows_state
from tests.fakes.provider import Raw, cells, delta, error, reply, sequence
from tests.stack import Gate


async def test_a_gateway_restart_mid_turn_ends_in_the_durable_outcome(stack, open_console):
    gate = Gate(reply("All done."))
    console = await open_console(sequence(cells("await local.send('On it.')"), gate))
    card = await console.send("Do the long thing")
    await expect(card.locator(".speech")).to_have_text(["On it."])
    await shows_state(card, "Running")

    await stack.stop("gateway")
    await expect(console.notices).to_contain_text("Reconnecting")
    gate.open()
    await stack.start(services=["gateway"])

    await shows_state(card, "Replied")
    await expect(card.locator(".speech")).to_have_text(["On it.", "All done."])
    await expect(card.locator(".live")).to_have_count(0)
    await expect(console.notices).to_be_empty()


async def test_live_fragments_show_until_the_outcome_replaces_them(open_console):
    # A last letter would be held back whenever the random token begins with it.
    thinking = Raw([delta(reasoning="weighing it up.")], then="hang")
    console = await open_console(sequence(reply("hello"), thinking))
    await shows_state(await console.send("Hi"), "Replied")
    card = await console.send("Ponder")
    await expect(card.locator(".live")).to_contain_text("weighing it up")

    await console.button("Cancel", card).click()
    await shows_state(card, "Cancelled")
    await expect(card).not_to_contain_text("weighing it up")


async def test_speech_that_inputs_share_is_shown_once(open_console):
    gate = Gate(cells("pass"))
    console = await open_console(sequence(gate, reply("One answer for both.")))
    first = await console.send("Book a table")
    await gate.reached.wait()
    second = await console.send("For four, actually")
    gate.open()

    await shows_state(first, "Replied")
    await shows_state(second, "Replied")
    await expect(console.page.locator(".speech")).to_have_text(["One answer for both."])


async def test_two_tabs_agree_and_keep_their_own_drafts(open_console, browser):
    one = await open_console(sequence(error(503, "Down."), reply("Up again.")))
    two = await Console.open(browser, one.url)
    await two.box.fill("Written in the second tab")

    await one.send("Sent from the first")
    await two.button("Retry", two.card("Sent from the first")).click()
    for tab in (one, two):
        await expect(tab.page.locator(".speech")).to_have_text(["Up again."])
        await tab.page.reload()
    await expect(one.box).to_have_value("")
    await expect(two.box).to_have_value("Written in the second tab")


async def test_more_tabs_than_connections_all_stay_live(open_console, browser):
    first = await open_console()
    tabs = [first] + [await Console.open(browser, first.url) for _ in range(7)]
    await first.send("To all eight")
    for tab in tabs:
        await shows_state(tab.card("To all eight"), "Replied")


async def test_a_retry_that_may_repeat_work_asks_first(stack, open_console):
    console = await open_console(sequence(cells("print(1)"), error(503, "Down."), reply("Done.")))
    card = await console.send("Work")
    await console.button("Retry", card).click()
    await expect(console.dialog).to_contain_text("ran code")
    await console.button("Cancel", console.dialog).click()
    assert len(await stack.events("input_admitted")) == 1

    await console.button("Retry", card).click()
    await console.button("Retry anyway").click()
    await shows_state(card, "Replied")


async def test_an_input_that_a_budget_holds_can_be_continued(open_console):
    script = sequence(cells("pass"), cells("pass"), reply("Finished."))
    console = await open_console(script, {"turns.max_steps": 2})
    card = await console.send("A long job")
    await console.button("Continue", card).click()
    await expect(card.locator(".speech")).to_have_text("Finished.")


async def test_reset_and_delete_ask_first_and_other_tabs_follow(stack, open_console, browser):
    console = await open_console()
    await shows_state(await console.send("Remember this"), "Replied")
    other = await Console.open(browser, console.url)
    await expect(other.cards).to_have_count(1)

    await console.choose("Reset…")
    assert await stack.events("session_reset") == []
    await console.button("Reset session").click()
    await stack.until("session_reset")

    await console.choose("Delete…")
    await console.button("Delete session").click()
    await expect(console.page.get_by_text("No sessions")).to_be_visible()
    await expect(other.page.get_by_text("Nothing here yet")).to_be_visible()
    await shows_state(await other.send("Afresh"), "Replied")


async def test_a_long_session_opens_at_its_end_and_pages_back(stack, open_console):
    console = await open_console()
    for number in range(70):
        await stack.client.submit(f"message {number}.", session="long")
    await console.visit("session/long")
    await expect(console.card("message 69.")).to_be_in_viewport()
    await expect(console.cards).to_have_count(30)

    for count, anchor in ((60, "message 40."), (70, "message 10.")):
        await console.page.locator(".scroller").evaluate("scroller => scroller.scrollTo(0, 0)")
        await expect(console.cards).to_have_count(count)
        await expect(console.card(anchor)).to_be_in_viewport()
    messages = [f"message {number}." for number in range(70)]
    await expect(console.page.locator(".message")).to_have_text(messages)
    await expect(console.button("Earlier messages")).to_be_hidden()


async def test_ten_thousand_inputs_open_with_the_work_of_a_hundred(stack, open_console, browser):
    url = (await open_console()).url
    # These repeat on a timer, whatever is open.
    overview = ("GetStatus", "ListSessions", "ListInbox", "ListNotices")

    async def cost_of_opening(count):
        await fill_session(stack.client, f"of-{count}", count)
        console, paths = Console(await browser.new_page()), []
        console.page.on("request", lambda request: paths.append(request.url.removeprefix(url)))
        async with console.page.expect_request("**/api/Watch"):
            await console.page.goto(f"{url}#/session/of-{count}")
        await expect(console.cards.last).to_be_in_viewport()
        calls = [path for path in paths if path.startswith("api/") and not path.endswith(overview)]
        return Counter(calls), await console.cards.count()

    assert await cost_of_opening(10_000) == await cost_of_opening(100)
