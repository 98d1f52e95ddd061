"""The command and the console's page."""

import asyncio
import json
from datetime import timedelta

from playwright.async_api import expect

from tests.schedules.operating import firings, listed
from wakeful_cli import terminal
from wakeful_cli.grammar.root import app


async def test_the_commands(stack, clock, capsys, monkeypatch):
    async def wakeful(*arguments):
        await asyncio.to_thread(app, ["schedules", *arguments], standalone_mode=False)
        return capsys.readouterr().out

    client = await stack.start()
    monkeypatch.setenv("WAKEFUL_HOME", str(stack.home.path))
    assert "no schedules" in await wakeful()
    added = await wakeful("add", "Say \x1b[2J hi", "--cron", "30 14 * * *", "--timezone", "UTC")
    name = added.split()[0]
    assert "runs in main: At 14:30 every day (UTC)" in added
    await clock.reach(clock.time + timedelta(days=1))
    (found,) = await firings(client)
    listing, shown = await wakeful("list"), await wakeful("show", name)
    assert "replied" in listing and f"{found.id} replied" in shown
    assert terminal.inert(listing + shown) == listing + shown
    assert "paused" in await wakeful("pause", name)
    assert json.loads(await wakeful("--json"))["schedules"][0]["paused"]
    assert "Next at" in await wakeful("resume", name)
    assert "cancelled" in await wakeful("cancel", name) and await listed(client) == []


async def test_the_page(stack, open_console, clock):
    console = await open_console()
    page = console.page
    await console.link("Schedules").click()
    await console.button("New schedule").click()
    await page.get_by_label("Prompt").fill("<b>Plan</b> the day")
    await page.get_by_label("Cron").fill("61 9 * * *")
    await console.button("Add", console.dialog).click()
    await expect(console.dialog.get_by_role("alert")).to_contain_text("bad minute")
    await page.get_by_label("Cron").fill("0 9 * * *")
    await console.button("Add", console.dialog).click()
    panel = page.locator("section.panel")
    await expect(panel).to_contain_text("<b>Plan</b> the day")

    await clock.reach(clock.time + timedelta(days=1))
    await firings(stack.client)
    await console.button("Pause").click()
    await expect(panel.locator(".state")).to_have_text(["Paused", "Replied"])
    await console.button("Remove").click()
    await console.button("Remove", console.dialog).click()
    await expect(page.get_by_text("No schedules")).to_be_visible()
    await console.link("main").click()
    await expect(console.cards.locator(".byline")).to_have_text("From schedule")
