"""The operator's worst day, and their first, against a real `wakeful up`."""

from playwright.async_api import expect

from tests.console.browsing import Console, shows_state, sign_in_link
from tests.fakes.provider import FakeProvider, prose, reply
from tests.ports import free_port
from tests.processes import Installation


def route_to(wakeful, base_url):
    wakeful.home.create()
    wakeful.home.config.write_text(f'[model]\nbase_url = "{base_url}"\nname = "m"\ntries = 1\n')


async def start(wakeful, browser):
    await wakeful.up()
    async with wakeful.client() as client:
        return await Console.open(browser, await sign_in_link(client))


async def test_every_step_of_a_bad_day_shows_the_truth(tmp_path, database_url, provider, browser):
    settings = {"database.url": database_url, "gateway.http_port": free_port()}
    async with Installation(tmp_path, settings) as wakeful:
        async with FakeProvider(None) as retired:
            route_to(wakeful, retired.base_url)
            console = await start(wakeful, browser)

        # The config on disk is put right, and the server keeps the old address.
        route_to(wakeful, provider.base_url)
        await expect(console.notices).to_contain_text("model.base_url")
        doctor = await wakeful.run("doctor")
        assert doctor.code != 0
        assert any(
            "model.base_url" in line and "wakeful restart" in line
            for line in doctor.out.splitlines()
        ), doctor.out
        await console.link("Status").click()
        turns = console.page.get_by_role("region", name="turns")
        await expect(turns).to_contain_text(f"m at {retired.base_url}")
        await console.visit("session/main")

        # A message fails, and its card says why.
        first = await console.send("Are you there?")
        await shows_state(first, "Failed")
        await expect(first).to_contain_text(f"127.0.0.1:{retired.port} could not be reached")

        # Stopping says how long it lasts, and asks first.
        await console.choose("Stop…")
        await expect(console.dialog).to_contain_text("until you resume it")
        await console.button("Stop session").click()
        await expect(console.button("Resume")).to_be_visible()

        # The next message is kept, through a restart and a reload.
        second = await console.send("Hello again?")
        await shows_state(second, "Held")
        await console.button("Restart", console.notices).first.click()
        await expect(console.notices).to_be_empty()
        await console.page.reload()
        await expect(second).to_contain_text("The session is stopped")

        provider.script = lambda request: reply("Back again.")
        await console.button("Resume session", second).click()
        await shows_state(second, "Replied")
        await expect(second.locator(".speech")).to_have_text("Back again.")
        await expect(console.button("Resume")).to_be_hidden()

        # The retry gets only prose, which is shown as unsent and not as a reply.
        provider.script = lambda request: prose("Yes, I am here.")
        await console.button("Retry", first).click()
        await shows_state(first, "No reply")
        await expect(first.locator(".unsent")).to_contain_text("Yes, I am here.")
        await expect(first.locator(".speech")).to_have_count(0)
        await expect(console.link("Inbox 1")).to_be_visible()

        provider.script = lambda request: reply("Here, and heard.")
        await console.button("Retry", first).click()
        await expect(first.locator(".speech")).to_have_text("Here, and heard.")
        await expect(console.link("Inbox")).to_be_visible()


async def test_first_run_set_up_frees_the_held_message(tmp_path, database_url, browser):
    settings = {"database.url": database_url, "gateway.http_port": free_port()}
    async with (
        FakeProvider(lambda request: reply("Ready."), api_key="the-right-key") as provider,
        Installation(tmp_path, settings) as wakeful,
    ):
        console = await start(wakeful, browser)
        page = console.page
        await expect(console.link("Set up a model", console.notices)).to_be_visible()
        card = await console.send("Anyone home?")
        await shows_state(card, "Held")

        await console.link("Set up a model", card).click()
        await page.get_by_role("radio").last.check()
        await page.get_by_label("Base URL").fill(provider.base_url)
        await page.get_by_label("Model", exact=True).fill("scripted")
        await page.get_by_label("API key").fill("a-wrong-key")
        await console.button("Test and save").click()
        await expect(page.locator(".problem")).to_contain_text("refused access")

        await page.get_by_label("API key").fill("the-right-key")
        await console.button("Test and save").click()
        await expect(card.locator(".speech")).to_have_text("Ready.")
        await expect(console.notices).to_be_empty()
