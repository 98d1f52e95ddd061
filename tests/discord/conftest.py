from unittest.mock import AsyncMock

import pytest

from tests.discord.scene import bot_settings
from tests.fakes.discord import FakeDiscord
from tests.integration.conftest import provider, site, stack
from tests.processes import eventually

__all__ = ["provider", "site", "stack"]


@pytest.fixture
async def discord():
    async with FakeDiscord() as discord:
        yield discord
    assert discord.violations == []


@pytest.fixture
async def start(discord, stack, monkeypatch):
    """Starts services, as `Stack.start` does, and waits until the bot is connected."""
    # All that this does is to sleep five seconds before a second identify.
    monkeypatch.setattr("discord.Client.before_identify_hook", AsyncMock())
    monkeypatch.setattr("wakeful_gateway.channels.discord.connection.SERVER_WAIT_SECONDS", 0.2)
    monkeypatch.setattr("wakeful_gateway.channels.alerts._GATHER_SECONDS", 0.02)
    monkeypatch.setattr("wakeful_gateway.channels.lanes._FIRST_PAUSE_SECONDS", 0.1)
    stack.configure(bot_settings(discord))

    async def start(script=None, settings=None, **options):
        before = discord.identifies
        client = await stack.start(script, settings, **options)
        await eventually(lambda: discord.identifies > before)
        return client

    return start
