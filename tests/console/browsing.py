"""A real Chromium, and the console as an operator sees it."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import async_playwright, expect

from wakeful_protos.gateway.v1.operator_pb2 import CreateSignInLinkRequest

PATIENCE_MS = 60_000
# The headless shell opens a page with a fifth of the work.
_PROGRAMS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
_ON_MACOS = Path("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")

expect.set_options(timeout=PATIENCE_MS)


def find_chromium():
    return next(filter(None, map(shutil.which, [*_PROGRAMS, _ON_MACOS])), None)


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=find_chromium(), args=["--disable-gpu", "--disable-quic"]
        )
        try:
            yield browser
        finally:
            await browser.close()


async def sign_in_link(client):
    return (await client.call("CreateSignInLink", CreateSignInLinkRequest())).url


async def fill_session(client, session, count):
    """Inputs `message 1` to `message COUNT`, each with its outcome."""
    for first in range(1, count + 1, 500):
        wave = range(first, min(first + 500, count + 1))
        admitted = await asyncio.gather(
            *(client.submit(f"message {number}", session=session) for number in wave)
        )
        await client.get_input(max(admitted, key=lambda found: found.seq).id, wait=True)


class Console:
    """One tab."""

    def __init__(self, page):
        self.page = page
        self.box = page.get_by_role("textbox", name="Message")
        self.cards = page.get_by_role("article")
        self.notices = page.get_by_role("region", name="Notices")
        self.dialog = page.get_by_role("dialog")

    @classmethod
    async def open(cls, context, url):
        console = cls(await context.new_page())
        await console.page.goto(url)
        await expect(console.page.get_by_role("heading", level=1)).to_be_visible()
        return console

    @property
    def url(self):
        return self.page.url.partition("#")[0]

    def card(self, text):
        return self.cards.filter(has=self.page.locator(".message", has_text=text))

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name, within=None):
        return (within or self.page).get_by_role("link", name=name, exact=True)

    async def visit(self, address):
        await self.page.goto(f"{self.url}#/{address}")

    async def send(self, text):
        """Returns its card, once it is acknowledged."""
        await self.box.fill(text)
        await self.box.press("Enter")
        await expect(self.box).to_have_value("")
        return self.card(text)

    async def choose(self, item):
        await self.button("Session").click()
        await self.button(item).click()

    async def tab_to(self, control, key="Tab"):
        await expect(control).to_be_visible()
        for _ in range(60):
            if await control.evaluate("control => control === document.activeElement"):
                return
            await self.page.keyboard.press(key)
        raise AssertionError(f"{key} never reaches {control}")


async def shows_state(card, state):
    await expect(card.locator(".state")).to_have_text(state)
