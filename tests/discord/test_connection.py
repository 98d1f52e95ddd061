"""Crashes, replicas, rations and wrong settings."""

import asyncio
import threading

from discord.gateway import KeepAliveHandler

from tests.discord.scene import HEY, IN_GENERAL, bot_settings, faults, settled, soon
from tests.fakes.discord import ALICE, GENERAL, refusal
from tests.fakes.provider import cells
from tests.processes import Installation, eventually
from tests.stack import said
from wakeful_cli.doctor.discord import bot
from wakeful_cli.doctor.patient import Patient
from wakeful_gateway.channels.discord import Discord
from wakeful_gateway.channels.discord.errors import BAD_TOKEN, NO_INTENT


def heartbeats():
    """A thread that is left running raises once the event loop has closed."""
    threads = (one for one in threading.enumerate() if isinstance(one, KeepAliveHandler))
    return [one for one in threads if not one._stop_ev.is_set()]


async def examined(stack):
    patient = Patient(stack.home, stack.settings, "", {"gateway": []})
    return [(finding.verdict, finding.detail) async for finding in bot(patient)]


async def test_a_gateway_killed_after_each_post_leaves_one_copy_of_each(discord, stack, tmp_path):
    texts = ["same", "same", "other", "last"]
    speak = f"for text in {texts}: await local.send(text)\nawait runtime.wait()"
    await stack.start(lambda _: cells(speak), services=["releases", "admission", "turns"])

    async def kill(room, post):
        if post.text != "last":
            discord.nonces.clear()
            await gateway.kill()

    discord.after_post = kill
    async with Installation(tmp_path, bot_settings(discord)) as wakeful:
        gateway = wakeful.start("serve", "gateway")
        await eventually(lambda: discord.connections)
        await discord.say(GENERAL, ALICE, HEY)
        for count in (1, 2, 3):
            await gateway.result()
            assert discord.texts(GENERAL) == texts[:count]
            gateway = wakeful.start("serve", "gateway")
        await eventually(lambda: "last" in discord.texts(GENERAL))
    assert discord.texts(GENERAL) == texts


async def test_one_replica_connects_and_another_takes_over(start, stack, discord, tmp_path):
    client = await start()
    async with Installation(tmp_path) as wakeful:
        await wakeful.serve("gateway")
        await discord.say(GENERAL, ALICE, HEY)
        await eventually(lambda: discord.posts[GENERAL])
        await settled(client, IN_GENERAL, 1)
        assert discord.identifies == 1
        await stack.stop("gateway")
        await discord.say(GENERAL, ALICE, HEY)
        await eventually(lambda: len(discord.posts[GENERAL]) == 2)
        assert (discord.identifies, discord.connections) == (2, 1)


async def test_a_replica_that_loses_its_lock_lets_go_of_the_connection(start, stack, discord):
    await start()
    async with stack.sql() as connection:
        await connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_database d ON d.oid = database "
            "WHERE locktype = 'advisory' AND datname = current_database()"
        )
    await discord.say(GENERAL, ALICE, HEY)
    await eventually(lambda: discord.posts[GENERAL] and discord.identifies == 2)
    assert (discord.texts(GENERAL), discord.connections) == (["hello"], 1)


async def test_a_connection_that_stays_down_is_a_standing_fault(start, discord, monkeypatch):
    async def close_the_gateway(request):
        return refusal(503, 0, "Unavailable") if request.path == "/gateway" else None

    client = await start()
    await discord.say(GENERAL, ALICE, "before")
    await settled(client, IN_GENERAL, 1)
    discord.before_request = close_the_gateway
    with monkeypatch.context() as patch:
        patch.setattr(Discord, "patience_seconds", 0.1)
        await discord.drop(resumable=True)
        assert "Discord is not connected" in (await soon(lambda: faults(client)))[0]
    await discord.say(GENERAL, ALICE, "meanwhile")
    discord.before_request = None
    assert [one.text for one in await settled(client, IN_GENERAL, 2)] == ["before", "meanwhile"]
    assert await faults(client) == []


async def test_identifies_are_rationed_across_restarts(start, stack, discord, monkeypatch):
    assert Discord.connections_an_hour * 24 < 1000
    monkeypatch.setattr(Discord, "connections_an_hour", 2)
    client = await start()
    await stack.stop("gateway")
    await start(services=["gateway"])
    await discord.drop(resumable=False)  # Now discord.py would identify by itself.
    assert "2 times in an hour" in (await soon(lambda: faults(client)))[0]
    await stack.stop("gateway")
    await stack.start(services=["gateway"])
    assert "2 times in an hour" in (await soon(lambda: faults(client)))[0]
    assert discord.identifies == 2
    assert heartbeats() == []

    await discord.say(GENERAL, ALICE, HEY)
    async with stack.sql() as connection:
        await connection.execute("UPDATE connections SET time = time - interval '1 hour'")
    await eventually(lambda: discord.posts[GENERAL])
    assert await faults(client) == []


async def test_a_wrong_setup_is_a_standing_fault_that_the_doctor_names(discord, stack):
    client = await stack.start(settings=bot_settings(discord) | {"discord.token": "mistyped"})
    assert await soon(lambda: faults(client)) == [BAD_TOKEN]
    assert said(await stack.ask("hi")) == ["hello"]
    await asyncio.sleep(1)  # Long enough for a retry, were there one.
    assert len(discord.requests) == 1
    assert await examined(stack) == [("fault", BAD_TOKEN)]

    discord.content_intent = False
    await stack.stop("gateway")
    await stack.start(settings=bot_settings(discord), services=["gateway"])
    await soon(lambda: faults(client))
    assert NO_INTENT in await faults(client)
    assert await examined(stack) == [("fault", NO_INTENT)]

    discord.content_intent = True
    assert [verdict for verdict, _ in await examined(stack)] == ["ok"]
    assert discord.identifies == 1


async def test_the_doctor_names_an_id_that_is_no_channel(discord, stack):
    settings = bot_settings(discord) | {"discord.channels": "[12345]"}
    await stack.start(settings=settings, services=[])
    ((verdict, detail),) = await examined(stack)
    assert verdict == "fault" and "12345" in detail
