"""The composer loses nothing, and sends nothing twice."""

from playwright.async_api import expect

from tests.console.browsing import Console, shows_state


async def texts(stack):
    return [found.text async for found in stack.client.inputs()]


async def test_a_lost_acknowledgement_is_resent_with_the_same_request_id(stack, open_console):
    console = await open_console()
    page, ids = console.page, []

    async def lose_the_reply(route):
        ids.append(route.request.post_data_json["request_id"])
        await route.fetch()
        await route.abort()

    # The page must not learn of the input in any other way either.
    await page.route("**/api/{GetInput,ListInputs}", lambda route: route.abort())
    await page.route("**/api/Submit", lose_the_reply)
    await console.box.fill("Pay the rent")
    await console.box.press("Enter")
    await expect(page.get_by_text("Not acknowledged yet")).to_be_visible()
    await expect(console.box).to_have_value("Pay the rent")
    assert await texts(stack) == ["Pay the rent"]

    await page.reload()
    await expect(console.box).to_have_value("Pay the rent")
    await page.unroute("**/api/Submit")
    async with page.expect_request("**/api/Submit") as resent:
        await console.box.press("Enter")
    await expect(console.box).to_have_value("")
    assert {*ids} == {(await resent.value).post_data_json["request_id"]}

    await page.unroute_all()
    await shows_state(console.card("Pay the rent"), "Replied")
    assert await texts(stack) == ["Pay the rent"]


async def test_a_message_sent_while_the_gateway_is_down_goes_when_it_is_back(stack, open_console):
    console = await open_console()
    await stack.stop("gateway")
    await console.box.fill("Still there?")
    await console.box.press("Enter")
    await expect(console.page.get_by_text("Not acknowledged yet")).to_be_visible()

    await stack.start(services=["gateway"])
    await shows_state(console.card("Still there?"), "Replied")
    await expect(console.box).to_have_value("")


async def test_what_is_typed_while_a_message_is_on_its_way_is_kept(stack, open_console):
    console = await open_console()

    async def type_first(route):
        await console.page.keyboard.type("second")
        await route.continue_()

    await console.page.route("**/api/Submit", type_first)
    await console.box.fill("first")
    await console.box.press("Enter")
    await expect(console.box).to_have_value("second")
    assert await texts(stack) == ["first"]


async def test_a_refused_message_stays_in_the_box_with_the_cause(open_console):
    console = await open_console()
    text = "é" * 600_000
    await console.box.evaluate("(box, text) => box.value = text", text)
    await console.button("Send").click()
    await expect(console.page.get_by_text("the limit is 1 MiB")).to_be_visible()
    assert await console.box.input_value() == text


async def test_a_draft_outlives_its_tab_and_belongs_to_its_session(open_console, browser):
    console = await open_console()
    await console.box.fill("Half a thought")
    await console.page.close()

    again = await Console.open(browser, console.url)
    await expect(again.box).to_have_value("Half a thought")
    await again.visit("session/other")
    await expect(again.box).to_have_value("")

    await again.visit("session/main")
    await expect(again.box).to_have_value("Half a thought")
    await again.box.clear()
    await expect((await Console.open(browser, console.url)).box).to_have_value("")


async def test_a_message_in_doubt_keeps_its_id_through_typing_edits_and_a_refusal(open_console):
    console = await open_console()
    page, ids = console.page, set()
    page.on(
        "request",
        lambda sent: sent.url.endswith("Submit") and ids.add(sent.post_data_json["request_id"]),
    )
    await page.route("**/api/Submit", lambda route: route.abort())
    await console.box.fill("Pay the rent")
    await console.box.press("Enter")
    await expect(page.get_by_text("Not acknowledged yet")).to_be_visible()
    await page.keyboard.type("!")
    await expect(page.get_by_text("Not acknowledged yet")).to_be_visible()

    refusal = {"error": {"code": "INTERNAL", "message": "Broken."}}
    await page.route("**/api/Submit", lambda route: route.fulfill(status=500, json=refusal))
    await expect(page.get_by_text("Not sent. Broken.")).to_be_visible()
    await page.unroute_all()
    await console.box.fill("Pay the")
    await shows_state(await console.send("Pay the rent"), "Replied")
    assert len(ids) == 1
