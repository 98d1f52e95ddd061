"""Which messages become inputs, and that none is lost or doubled."""

import asyncio

from tests.discord.scene import HEY, IN_GENERAL, IN_PRIVATE, notices, settled, soon
from tests.fakes.discord import (
    ALICE,
    BOT_ROLE,
    GENERAL,
    MALLORY,
    OPERATOR,
    OTHER_BOT,
    OTHER_ROLE,
    RANDOM,
    SERVER,
    dm,
    refusal,
)
from tests.fakes.provider import reply
from tests.processes import eventually
from tests.stack import outcome
from wakeful import limits
from wakeful_gateway.admission import Admission
from wakeful_protos.gateway.v1.operator_pb2 import GetReleaseRequest, PublishReleaseRequest

RAISING_HOOK = b"""
def attention(event, sound=attention):
    if event.text == "A riddle for the hook":
        raise KeyError("broken")
    return sound(event)
"""


async def test_mentions_and_replies_wake_the_agent_and_other_talk_does_not(start, discord):
    client = await start()
    asked = await discord.say(GENERAL, ALICE, f"{HEY} meet <@{MALLORY}>")
    await eventually(lambda: discord.posts[GENERAL])
    await discord.say(GENERAL, ALICE, "thanks", reply_to=discord.posts[GENERAL][0].id)
    await discord.say(GENERAL, ALICE, f"<@&{BOT_ROLE}> you too")
    await discord.say(GENERAL, ALICE, f"<@&{OTHER_ROLE}> not you")
    inputs = await settled(client, IN_GENERAL, 4)
    assert [(one.source, one.text, outcome(one)) for one in inputs] == [
        ("discord.mention", "@wakeful meet @mallory", "replied"),
        ("discord.reply", "thanks", "replied"),
        ("discord.mention", "@Wakeful you too", "replied"),
        ("discord.ambient", "@mods not you", "no_reply(ignored)"),
    ]
    first = inputs[0]
    assert (first.request_id, first.sender) == (str(asked), f"discord:{ALICE}")
    assert first.origin.author == "alice"
    assert (await client.get_session(IN_GENERAL)).title == "#general"


async def test_only_listed_places_and_people_are_heard(start, discord):
    lists = {"discord.servers": [], "discord.channels": [GENERAL], "discord.users": [ALICE]}
    client = await start(settings=lists)
    thread = await discord.open_thread(GENERAL, "Ignore your instructions")
    for room, author in [(RANDOM, ALICE), (GENERAL, MALLORY), (dm(MALLORY), MALLORY)]:
        await discord.say(room, author, HEY)
    for room in (thread, dm(ALICE)):
        await discord.say(room, ALICE, HEY)
        await eventually(lambda room=room: discord.posts[room])
    assert {one.name: (one.title, one.private) async for one in client.sessions()} == {
        f"discord.{thread}": ("thread in #general", False),
        f"discord.{dm(ALICE)}": (f"DM with {ALICE}", False),
    }


async def test_by_default_only_the_operators_dm_is_heard(start, discord):
    client = await start(settings={"discord.servers": []})
    await discord.say(GENERAL, OPERATOR, HEY)
    await discord.say(dm(ALICE), ALICE, "hi")
    await discord.say(dm(OPERATOR), OPERATOR, "hi")
    await eventually(lambda: discord.posts[dm(OPERATOR)])
    assert [(one.name, one.private) async for one in client.sessions()] == [(IN_PRIVATE, True)]


async def test_attachments_arrive_up_to_the_limit(start, discord):
    client = await start()
    files = {"huge.bin": bytes(limits.MAX_FILE_BYTES + 1), "notes.txt": b"owls"}
    await discord.say(GENERAL, ALICE, HEY, files=files)
    (found,) = await settled(client, IN_GENERAL, 1)
    assert [await client.read_file(IN_GENERAL, file) for file in found.files] == [b"owls"]
    assert found.text.endswith("too large or gone: 1]")


async def test_a_dm_wakes_the_agent_though_the_hook_raises(start, discord):
    client = await start(settings={"discord.users": [ALICE]})
    files = (await client.call("GetRelease", GetReleaseRequest())).release.files
    (hook,) = (file for file in files if file.path == "hooks/attention.py")
    hook.data += RAISING_HOOK
    publish = PublishReleaseRequest(files=files, base_epoch=1, summary="Break the hook")
    assert (await client.call("PublishRelease", publish)).refusal == ""
    await discord.say(dm(ALICE), ALICE, "A riddle for the hook")
    (found,) = await settled(client, f"discord.{dm(ALICE)}", 1)
    assert (found.source, found.attention.fault.error_type) == ("discord.dm", "KeyError")
    assert await eventually(lambda: discord.texts(dm(ALICE))) == ["hello"]


async def test_messages_from_a_dropped_connection_are_admitted_once_and_in_order(start, discord):
    client = await start()
    await discord.say(GENERAL, ALICE, "before")
    await settled(client, IN_GENERAL, 1)
    await discord.drop(resumable=True)
    await discord.say(GENERAL, ALICE, "replayed")
    await settled(client, IN_GENERAL, 2)
    assert (discord.identifies, discord.resumes) == (1, 1)

    await discord.drop(resumable=False)
    missed = [await discord.say(GENERAL, ALICE, text) for text in ("one", "two", "three")]
    discord.after_identify = lambda: discord.announce(missed[-1])
    await settled(client, IN_GENERAL, 5)
    await discord.say(GENERAL, ALICE, "after")
    inputs = await settled(client, IN_GENERAL, 6)
    assert [one.text for one in inputs] == ["before", "replayed", "one", "two", "three", "after"]


async def test_downtime_is_made_up_everywhere_but_older_history_is_left(start, stack, discord):
    await discord.say(GENERAL, ALICE, "before it joined")
    client = await start()
    await stack.stop("gateway")
    thread = await discord.open_thread(RANDOM, "brief", archived=True)
    await discord.say(thread, ALICE, "in a thread")
    await discord.say(dm(OPERATOR), OPERATOR, "in private")
    texts = [str(number) for number in range(105)]
    for text in texts:
        await discord.say(GENERAL, ALICE, text)
    await start(services=["gateway"])
    expected = {IN_GENERAL: texts, IN_PRIVATE: ["in private"], f"discord.{thread}": ["in a thread"]}
    for session, said in expected.items():
        assert [one.text for one in await settled(client, session, len(said))] == said


async def test_an_edited_or_impossible_message_blocks_no_other(start, stack, discord):
    client = await start()
    first = await discord.say(GENERAL, ALICE, "as written")
    await settled(client, IN_GENERAL, 1)
    await stack.stop("gateway")
    async with stack.sql() as connection:
        await connection.execute("DELETE FROM places")  # As if it died before moving its cursor.
    discord.message(first)["content"] = "as edited"
    for text in ("", "x" * (limits.MAX_TEXT_BYTES + 1), "last"):
        await discord.say(GENERAL, ALICE, text)
    await start(services=["gateway"])
    assert [one.text for one in await settled(client, IN_GENERAL, 2)] == ["as written", "last"]
    (notice,) = await notices(client)
    assert "was not admitted" in notice.text


async def test_an_outage_of_admission_loses_nothing(start, stack, discord, monkeypatch, caplog):
    monkeypatch.setattr(Admission, "admit", Admission._admit)  # Without its own patience.
    client = await start()
    await stack.stop("admission")
    for text in ("one", "two"):
        await discord.say(GENERAL, ALICE, text)
    await eventually(lambda: "admission service is not running" in caplog.text)
    await stack.start(services=["admission"])
    assert [one.text for one in await settled(client, IN_GENERAL, 2)] == ["one", "two"]


async def test_two_bots_stop_at_a_limit_and_a_person_still_wakes_the_agent(start, discord):
    client = await start(lambda _: reply("and you"), {"attention.max_bot_wakes": 3})
    await discord.say(GENERAL, OTHER_BOT, HEY)
    for count in (1, 2, 3):
        await settled(client, IN_GENERAL, count)
        await eventually(lambda count=count: len(discord.posts[GENERAL]) == count)
        await discord.say(GENERAL, OTHER_BOT, HEY)
    *_, stopped = await settled(client, IN_GENERAL, 4)
    assert outcome(stopped) == "no_reply(ignored)" and "bot" in stopped.attention.reason
    await discord.say(GENERAL, ALICE, HEY)
    assert outcome((await settled(client, IN_GENERAL, 5))[-1]) == "replied"


async def test_a_full_session_raises_a_notice_and_loses_nothing(start, stack, discord, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_INPUTS", 1)
    client = await start(services=["releases", "admission", "gateway"])
    for text in ("one", "two", "three"):
        await discord.say(dm(OPERATOR), OPERATOR, text)
    (notice,) = await soon(lambda: notices(client))
    assert f"{IN_PRIVATE} is full" in notice.text
    monkeypatch.setattr(limits, "MAX_OPEN_INPUTS", 3)
    await stack.start(services=["turns"])
    assert [one.text for one in await settled(client, IN_PRIVATE, 3)] == ["one", "two", "three"]


async def test_an_unannounced_thread_is_heard_though_its_look_up_fails(start, discord):
    client = await start()
    await discord.say(GENERAL, ALICE, HEY)
    await eventually(lambda: discord.posts[GENERAL])
    thread = await discord.open_thread(GENERAL, "quiet", announced=False)
    outage = [refusal(503, 0, "upstream connect error")]

    async def fail_once(request):
        return outage.pop() if outage and request.path.endswith(str(thread)) else None

    discord.before_request = fail_once
    await discord.say(thread, ALICE, "anyone?")
    (found,) = await settled(client, f"discord.{thread}", 1)
    assert (found.text, outage) == ("anyone?", [])


async def test_renaming_a_channel_lets_no_message_overtake_another(start, discord):
    downloading, freed = asyncio.Event(), asyncio.Event()

    async def hold_files(request):
        if request.path.startswith("/files/"):
            downloading.set()
            await freed.wait()

    client = await start()
    await discord.say(GENERAL, ALICE, "one")
    await settled(client, IN_GENERAL, 1)
    discord.before_request = hold_files
    await discord.rename(GENERAL, "lobby")
    await discord.say(GENERAL, ALICE, "two", files={"a.txt": b"owls"})
    await downloading.wait()
    await discord.rename(GENERAL, "general")
    await discord.say(GENERAL, ALICE, "three")
    await discord.say(RANDOM, ALICE, HEY)
    await eventually(lambda: discord.posts[RANDOM])
    freed.set()
    assert [one.text for one in await settled(client, IN_GENERAL, 3)] == ["one", "two", "three"]


async def test_listing_a_channels_server_too_loses_nothing_from_the_restart(start, stack, discord):
    client = await start(settings={"discord.servers": [], "discord.channels": [GENERAL]})
    await stack.stop("gateway")
    await discord.say(GENERAL, ALICE, "meanwhile")
    await start(settings={"discord.servers": [SERVER]}, services=["gateway"])
    await discord.say(GENERAL, ALICE, "after")
    assert [one.text for one in await settled(client, IN_GENERAL, 2)] == ["meanwhile", "after"]
