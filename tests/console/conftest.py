import os

import pytest

from tests.console.browsing import (
    PATIENCE_MS,
    Console,
    chromium,
    find_chromium,
    sign_in_link,
)
from tests.integration.conftest import provider, public_site, site, stack  # noqa: F401
from tests.ports import free_port


@pytest.fixture
async def browser():
    """One browser profile. An uncaught error or a breach of the page's policy fails the test."""
    if not find_chromium():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The console's tests need Chromium or Chrome on the PATH.")
    problems = []

    def on_message(message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            problems.append(message.text)

    async with chromium() as launched:
        context = await launched.new_context()
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", on_message)
        yield context
        assert problems == []


@pytest.fixture
def open_console(stack, browser, monkeypatch):  # noqa: F811
    """Starts the services with a script and settings, and signs a tab in."""
    # Or its notices and repairs would come onto the page at a time of their own.
    monkeypatch.setattr("wakeful_maintenance.service.ROUND_SECONDS", 3600)

    async def start(script=None, settings=None):
        settings = {"gateway.http_port": free_port(), "model.tries": 1, **(settings or {})}
        client = await stack.start(script, settings)
        return await Console.open(browser, await sign_in_link(client))

    return start
