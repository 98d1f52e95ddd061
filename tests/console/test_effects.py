"""Held calls are shown exactly, and only the one on show can be decided."""

import json

from playwright.async_api import expect

from tests.console.browsing import shows_state
from tests.fakes.adb import APP, FakeAdb
from tests.fakes.provider import cells, reply, sequence
from tests.integration.test_effects import GRANT_ALL, post, posts
from tests.stack import last_message
from tests.tools.test_android import contacts

# Clicks Approve in the very moment that a card shows the call whose address ends in `?again`.
CLICK_AT_ONCE = """card => new MutationObserver(() => {
    if (card.textContent.includes("?again")) card.querySelector(".approves")?.click();
}).observe(card, {childList: true})"""


async def test_the_exact_call_is_approved_with_its_offers_which_can_be_revoked(
    stack, open_console, public_site
):
    public_site.page("/pay", "Receipt 17", "text/plain")
    url = public_site.url("/pay", "bank.example")
    body = {"account": 2**53 + 1, "to": "Ann\u202e\U000e0041", "memo": '<b>"a, {b}"'}
    pay = cells(f"await web.fetch({url!r}, 'POST', {body!r})")
    console = await open_console(sequence(reply("Hi."), pay, reply("Paid.")))
    page = console.page
    await shows_state(await console.send("Hello"), "Replied")
    await stack.ask("Invoice", source="webhook")
    card = console.card("Invoice")
    await expect(card).to_contain_text("the agent has read outside content")
    await expect(card.locator(".sources")).to_have_text("webhook")
    await expect(card.locator(".facts")).to_contain_text(f"bank.example · not listed{url}")
    shown = json.loads(await card.locator(".call pre").text_content())
    assert shown["body"] == {**body, "to": "AnnU+202E U+E0041"}

    await card.get_by_label("Also list bank.example").check()
    await card.get_by_label("only in clean").check()
    await console.button("Approve", card).click()
    await expect(card.locator(".speech")).to_have_text("Paid.")
    assert posts(public_site) == [body]

    await console.button("Tainted").click()
    await expect(console.dialog.get_by_role("listitem")).to_have_text(
        ["webhook", "web:bank.example"]
    )
    await console.button("Reset clean").click()
    await expect(page.get_by_text("Clean", exact=True)).to_be_visible()

    await console.link("Scratchpad", card).click()
    await expect(page.locator("summary", has_text="POST")).to_contain_text(["Held", "Approval"])
    await expect(page.locator(".block", has_text="Effect done")).to_contain_text("Receipt 17")
    await console.link("Diagnostics").click()
    await expect(page.get_by_role("row", name="web.fetch Irreversible")).to_contain_text("Done")

    await console.link("Status").click()
    await console.button("Revoke", page.locator(".permission", has_text="web.fetch")).click()
    await expect(page.locator(".permission code")).to_have_text(["bank.example"])


async def test_a_click_meant_for_one_call_never_approves_the_next(stack, open_console, site):
    pay = site.page("/pay", "Receipt", "text/plain")
    console = await open_console(sequence(post(pay), post(f"{pay}?again"), reply("Understood.")))
    card = await console.send("Pay")
    approve = console.button("Approve", card)
    await expect(approve).to_be_enabled()
    await card.evaluate(CLICK_AT_ONCE)
    # The page sees no state between the two calls.
    await console.page.route("**/api/GetInput", lambda route: _once_settled(stack, route))
    async with console.page.expect_request("**/api/Approve") as asked:
        await approve.press("Enter")
    first, *_ = await stack.events("effect_held")
    assert (await asked.value).post_data_json["effect_key"] == first.effect_held.effect.key
    await expect(card).to_contain_text("?again")
    await expect(approve).to_be_enabled()
    await expect(card).to_be_focused()

    await console.link("Inbox 1").click()
    await console.button("Deny", card).click()
    await console.dialog.get_by_label("Note").fill("Once is enough.")
    await console.button("Deny", console.dialog).click()
    await expect(console.page.get_by_text("Nothing needs you")).to_be_visible()
    await stack.until("spoke")
    assert "Once is enough." in last_message(stack.provider.requests[-1])
    assert len(posts(site)) == 1


async def _once_settled(stack, route):
    await stack.client.get_input(route.request.post_data_json["input_id"], wait=True)
    await route.continue_()


async def test_an_unknown_outcome_is_resolved_either_way(stack, open_console, site):
    script = sequence(*[post(site.drop("/pay")), reply("Noted.")] * 2)
    console = await open_console(script, GRANT_ALL)
    for answer, told in (("It happened", "did happen"), ("It did not happen", "did not happen")):
        await console.visit(f"session/{told.replace(' ', '-')}")
        await expect(console.cards).to_have_count(0)
        card = await console.send("Pay")
        await expect(card).to_contain_text("not known whether this happened")
        await expect(console.button("Approve")).to_have_count(0)
        await console.button(answer, card).click()
        await console.button(answer, console.dialog).click()
        await shows_state(card, "Replied")
        assert told in last_message(stack.provider.requests[-1])


async def test_a_batch_on_the_phone_is_a_list(open_console):
    batch = [
        {"do": "tap", "node": 6},
        {"do": "type", "node": "Reason", "text": "Moved"},
        {"do": "launch", "package": "com.example.mail"},
    ]
    async with FakeAdb(contacts("Ann", "Bo")) as adb:
        console = await open_console(
            sequence(cells(f"await device.screen()\nawait device.batch({batch!r})")),
            {"android.enabled": True, "android.adb_port": adb.port},
        )
        card = await console.send("Remove Bo")
        await expect(card.locator("ol li")).to_have_text(
            [
                f'Tap Button "Delete" beside "Bo" in {APP}',
                f'Type "Moved" into whatever then reads "Reason" in {APP}',
                "Launch com.example.mail",
            ]
        )
