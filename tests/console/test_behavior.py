"""Releases, attention and notices in the console."""

from playwright.async_api import expect

from tests.console.browsing import Console, shows_state
from tests.integration.test_attention import AMBIENT, HOOK, MENTION, publish
from wakeful.notices import raise_notice
from wakeful.rpc.replicas import Replicas
from wakeful_gateway.admission import Admission
from wakeful_protos.admission.v1.admission_pb2 import RelayRequest, Submission
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1.attention_pb2 import FLAG_SHOULD_WAKE

CHANNEL = "discord.42"


async def call_admission(stack, work):
    """As a chat channel does."""
    replicas = Replicas(stack.settings, "admission")
    try:
        return await work(Admission(replicas))
    finally:
        await replicas.close()


async def hear(stack, author, text, source="discord.ambient"):
    submission = Submission(
        session=CHANNEL,
        title="#general",
        request_id=text[:40],
        text=text,
        source=source,
        origin={"author": author},
    )
    verdict = await call_admission(stack, lambda admission: admission.admit(submission))
    return await stack.client.get_input(verdict.input_id, wait=True)


async def relay(stack, text):
    request = RelayRequest(session=CHANNEL, text=text)
    await call_admission(stack, lambda admission: admission.call("Relay", request))


async def active_release(stack):
    return (await stack.client.call("GetRelease", api.GetReleaseRequest())).release.id


async def test_an_ignored_message_is_flagged_in_every_tab_and_can_be_answered(
    stack, browser, open_console
):
    console = await open_console()
    found = await stack.ask("Lunch is at noon", **AMBIENT)
    await console.visit("session/room")
    other = await Console.open(browser, console.page.url)
    card, twin = console.card("Lunch"), other.card("Lunch")
    await shows_state(twin, "Ignored")
    await expect(card).to_contain_text("not addressed to me")
    await expect(console.link(found.attention.release_id[:12], card)).to_be_visible()
    await expect(card.locator(".outcome")).to_have_count(0)

    await console.tab_to(console.button("Flag as wrong"), "Shift+Tab")
    await console.page.keyboard.press("Enter")
    await expect(twin).to_contain_text("should have woken")
    assert (await stack.settled(found)).flag == FLAG_SHOULD_WAKE
    await other.button("Withdraw flag").click()
    await expect(console.button("Flag as wrong")).to_be_visible()

    await console.button("Answer it").click()
    await shows_state(twin, "Replied")
    await expect(twin).to_contain_text("Ignored at first")


async def test_a_channel_shows_its_title_its_authors_and_relayed_speech(stack, open_console):
    console = await open_console()
    page = console.page
    await hear(stack, "<b>operator</b>", "Party on Friday")
    await relay(stack, "I will bring cake.")
    await stack.ask("My own words", session=CHANNEL)
    await page.get_by_role("link", name="#general").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("#general")
    await expect(console.cards).to_contain_text(["Party", "bring cake", "My own words"])
    await relay(stack, "And plates.")
    await expect(console.cards).to_contain_text(["Party", "bring cake", "My own words", "plates"])

    theirs, mine = (console.card(text).locator(".message") for text in ("Party", "My own"))
    await expect(theirs).to_contain_text("<b>operator</b>From discord.ambient · untrusted")
    left, right = await theirs.bounding_box(), await mine.bounding_box()
    assert left["x"] + left["width"] < right["x"]


async def test_a_hooks_fault_shows_and_leads_to_the_hook(stack, open_console):
    console = await open_console()
    page = console.page
    release_id = await publish(stack.client, {"hooks/attention.py": HOOK})
    await stack.ask("raise", **MENTION)
    await console.visit("session/room")
    await expect(console.cards).to_contain_text("Woke as directed")
    await page.get_by_text("The attention hook raised KeyError").click()
    await expect(page.locator(".fault pre")).to_contain_text("'author'")
    await console.link("Scratchpad").click()
    await expect(page.locator(".block.wrong")).to_contain_text("KeyError")
    await console.link(release_id[:12], console.cards).click()
    await page.locator("summary", has_text="hooks/attention.py").click()
    await expect(page.locator("details pre")).to_have_text(HOOK)


async def test_a_rollback_asks_first_and_never_undoes_a_release_that_was_not_shown(
    stack, open_console
):
    console = await open_console()
    page, default = console.page, await active_release(stack)
    await publish(stack.client, {"soul.md": "You speak like a <i>pirate</i>.\u202e\n"})
    await console.link("Behavior").click()
    first, second, _, fourth = (page.get_by_label(f"Epoch {epoch}") for epoch in range(1, 5))
    await second.get_by_text("Changes").click()
    await expect(second.locator(".added")).to_have_text("+You speak like a <i>pirate</i>.U+202E")
    await second.get_by_text("Checks").click()
    await expect(second.get_by_role("listitem").first).to_contain_text("Passed")

    await console.button("Roll back to this…", first).click()
    unseen = await publish(stack.client, {"soul.md": "You speak like a poet.\n"})
    await expect(page.locator("article")).to_have_count(3)
    await console.button("Roll back", console.dialog).click()
    await expect(page.locator(".toast")).to_contain_text("based on epoch 2")
    assert await active_release(stack) == unseen

    await console.button("Roll back to this…", first).click()
    await console.dialog.get_by_label("Why").fill("Too flowery")
    await console.button("Roll back", console.dialog).click()
    await expect(fourth.locator("header")).to_have_text("Too floweryActive")
    assert await active_release(stack) == default


async def test_a_failed_delivery_shows_on_its_card_and_as_a_notice(stack, open_console):
    console = await open_console()
    page = console.page
    found = await hear(stack, "Ann", "Are you there?", "discord.mention")
    await console.visit(f"session/{CHANNEL}")
    await shows_state(console.cards, "Replied")
    fault = "INSERT INTO delivery_faults VALUES ($1, 1, $2, 'Missing access.')"
    async with stack.sql() as sql:
        await sql.execute(fault, found.id, CHANNEL)
        await raise_notice(sql, "It was not delivered.", session=CHANNEL, input_id=found.id)
        await raise_notice(sql, "Another notice.")
    await expect(console.cards.locator(".outcome")).to_have_text("Not deliveredMissing access.")

    again = await hear(stack, "Ann", "Hello?", "discord.mention")
    await shows_state(console.card("Hello?"), "Replied")
    async with stack.sql() as sql:
        await sql.execute(fault, again.id, CHANNEL)
    await expect(console.card("Hello?")).to_contain_text("Not delivered")

    await console.link("Inbox 2").click()
    await console.button("Dismiss", console.cards.filter(has_text="Another")).click()
    await expect(console.link("Inbox 1")).to_be_visible()
    await console.link("Open the message").click()
    await expect(console.card("Are you there?")).to_contain_text("Missing access.")
    await page.keyboard.press("i")
    await console.button("Dismiss all").click()
    await console.button("Dismiss all", console.dialog).click()
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
