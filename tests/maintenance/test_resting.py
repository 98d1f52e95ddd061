"""Maintenance while no journal is written."""

import asyncio

from tests.maintenance.scene import activating, repair_of
from tests.stack import PATIENCE, Gate
from wakeful.errors import InvalidError
from wakeful_maintenance import activations, refreshing


async def test_news_in_a_journal_ends_the_rest_and_leads_to_a_repair(scene, monkeypatch):
    broken = await scene.publish("wrong-branch")
    scene.repair = activating(repair_of("wrong-branch"))
    await scene.observed()
    await scene.doze(monkeypatch)
    for text in ("Can you check the build?", "Is the release out?"):
        await scene.hear(text)
    # Not by reading the cases, which would itself stir maintenance.
    async with asyncio.timeout(PATIENCE):
        while not (notices := await scene.notices()):
            await asyncio.sleep(0.05)
    assert "Addressed messages are ignored" in notices[0]
    assert (await scene.active()).release.id != broken


async def test_cases_are_read_though_catching_up_fails_or_hangs(scene, monkeypatch):
    async def failing(means):
        raise InvalidError("The release cannot be read.")

    await scene.doze(monkeypatch)
    monkeypatch.setattr(activations, "catch_up", failing)
    assert await scene.cases() == []

    hanging = Gate(None)
    monkeypatch.setattr(activations, "catch_up", hanging)
    monkeypatch.setattr(refreshing, "WAIT_SECONDS", 0.01)
    async with asyncio.timeout(PATIENCE):
        assert await scene.cases() == []
        await hanging.reached.wait()
