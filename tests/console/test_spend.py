"""The Spend page, and the exact request to each API."""

from playwright.async_api import expect

from tests.fakes.messages import FakeMessages
from tests.fakes.provider import cells, reply, sequence
from tests.fakes.responses import FakeResponses

EARLIER_DAYS = """
INSERT INTO spend
SELECT (now() AT TIME ZONE 'UTC')::date - n, 0, 'gpt-5.4', 'operator', 40, 1, 0, 0, 0,
    n * 50000, n * 30000, 9000, n * 7 % 10 * 700000
FROM generate_series(1, 20) n
"""


async def test_spend_is_charted_and_each_apis_request_can_be_read(open_console, stack):
    console = await open_console()
    page = console.page
    for fake, model in [(FakeMessages, "claude-sonnet-5-6"), (FakeResponses, "gpt-5.6")]:
        script = sequence(cells("print(6 * 7)", reasoning="Multiply."), reply("Done."))
        async with fake(script, "sk-a-long-key") as server:
            await stack.restart_turns({f"model.{k}": v for k, v in server.route(model).items()})
            found = await stack.ask("Work it out.", session=server.api)
        await console.visit(f"input/{found.id}/scratchpad")
        await expect(page.get_by_text("Multiply.")).to_be_visible()
        await console.visit(f"input/{found.id}/requests")
        await console.button("Next").click()
        for text in ("Multiply.", "print(6 * 7)", "42"):
            await expect(page.get_by_text(text, exact=True).locator("visible=true")).to_have_count(
                1
            )

    async with stack.sql() as database:
        await database.execute(EARLIER_DAYS)
    await console.link("Spend").click()
    chart = page.get_by_role("img", name="Cost by day. The highest was $6.30.")
    await expect(chart.locator(".bar")).to_have_count(19)
    await expect(chart).to_contain_text("Cap $10.00")
    await expect(page.get_by_role("row", name="gpt-5.4")).to_contain_text("$63.00")


async def test_a_daily_caps_card_says_what_helps_and_offers_no_continue(open_console, stack):
    console = await open_console()
    await stack.restart_turns({"spend.daily_tokens": 0})
    await stack.ask("Hello.")
    await console.visit("session/main")
    await expect(console.link("See spend")).to_be_visible()
    await expect(console.page.get_by_text("raise the cap and restart").last).to_be_visible()
    await expect(console.button("Continue")).to_have_count(0)
