"""Speech reaches its channel once, in order and whole."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.discord.scene import HEY, IN_GENERAL, notices, settled, soon
from tests.fakes.discord import ALICE, GENERAL, OPERATOR, RANDOM, dm, refusal, slow_down
from tests.fakes.provider import cells, reply, sequence
from tests.processes import eventually
from tests.stack import Gate, last_message
from wakeful_gateway.channels.splitting import split, units
from wakeful_protos.gateway.v1.operator_pb2 import DismissNoticeRequest

CODE = [f"print({number:04}, 'of a long listing')" for number in range(170)]
LONG = "\n".join(["Here it is:", "```python", *CODE, "```", "That is all."])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["\n```py\n", "\n```\n", "\n", " ", "é", "🦉" * 9, "x" * 70])))
def test_parts_fit_keep_every_word_and_close_their_fences(pieces):
    text = "".join(pieces)
    parts = split(text, 50)
    assert all(part.strip() and units(part) <= 50 for part in parts)
    assert all(part.count("```") % 2 == 0 for part in parts[:-1])
    assert [c for c in "".join(parts) if c in "é🦉x"] == [c for c in text if c in "é🦉x"]


async def test_a_long_reply_arrives_whole_through_a_rate_limit(start, discord):
    tries = []

    async def limit_the_second(room, request):
        tries.append(request["nonce"])
        return slow_down(0.2) if len(tries) == 2 else None

    discord.before_post = limit_the_second
    await start(lambda _: reply(LONG))
    asked = await discord.say(GENERAL, ALICE, HEY)
    await eventually(lambda: "That is all." in "".join(discord.texts(GENERAL)))
    first, *rest = posts = discord.posts[GENERAL]
    assert len(LONG) > 5500 and len(posts) == 3
    assert tries[1] == tries[2] and len(set(tries)) == 3
    assert all(post.text.count("```") == 2 and "```python\n" in post.text for post in posts)
    assert [line for post in posts for line in post.text.split("\n") if "print" in line] == CODE
    assert int(first.request["message_reference"]["message_id"]) == asked
    assert first.request["allowed_mentions"]["replied_user"]
    assert not any("message_reference" in post.request for post in rest)
    assert not any(post.previews for post in posts)


async def test_a_turn_that_sends_fifty_messages_is_stopped(start, stack, discord):
    flood = cells("for _ in range(50): await local.send('again')")
    client = await start(sequence(flood, cells("await runtime.wait()")), {"turns.max_messages": 7})
    await discord.say(GENERAL, ALICE, HEY)
    (found,) = await settled(client, IN_GENERAL, 1)
    await eventually(lambda: len(discord.posts[GENERAL]) == len(found.speech))
    assert 7 <= len(found.speech) <= 8
    assert "may send no more" in last_message(stack.provider.requests[1])
    assert sum("message_reference" in post.request for post in discord.posts[GENERAL]) == 1


async def test_it_types_while_a_turn_runs_and_sends_files(start, discord):
    gate = Gate(cells("open('a.txt', 'w').write('owls')\nawait local.send('See', ['a.txt'])"))
    await start(sequence(gate, cells("await runtime.wait()")))
    await discord.say(GENERAL, ALICE, HEY)
    assert await eventually(lambda: discord.typing) == [GENERAL]
    gate.open()
    await eventually(lambda: len(discord.posts[GENERAL]) == 2)
    sent = [(post.text, post.files) for post in discord.posts[GENERAL]]
    assert sent == [("See", {}), ("", {"a.txt": b"owls"})]


async def test_a_stuck_channel_blocks_no_other(start, discord):
    stuck, freed = asyncio.Event(), asyncio.Event()

    async def hold_general(room, request):
        if room == GENERAL and not freed.is_set():
            stuck.set()
            return refusal(503, 0, "upstream connect error")
        return None

    discord.before_post = hold_general
    await start()
    await discord.say(GENERAL, ALICE, HEY)
    await stuck.wait()
    await discord.say(RANDOM, ALICE, HEY)
    await eventually(lambda: discord.posts[RANDOM])
    freed.set()
    assert await eventually(lambda: discord.texts(GENERAL)) == ["hello"]


async def test_a_refused_delivery_shows_on_its_input_and_raises_one_notice(start, discord):
    async def forbid(room, request):
        return refusal(403, 50013, "Missing Permissions") if room == GENERAL else None

    async def fault_of(found):
        return (await client.get_input(found.id)).delivery_fault

    discord.before_post = forbid
    client = await start()
    for count in (1, 2):
        await discord.say(GENERAL, ALICE, HEY)
        *_, found = await settled(client, IN_GENERAL, count)
        assert "Missing Permissions" in await soon(lambda found=found: fault_of(found))
    first, _ = await settled(client, IN_GENERAL, 2)
    (notice,) = await notices(client)
    assert first.delivery_fault and (notice.session, notice.input_id) == (IN_GENERAL, first.id)
    (alert,) = await eventually(lambda: discord.texts(dm(OPERATOR)))
    assert "Missing Permissions" in alert
    await client.call("DismissNotice", DismissNoticeRequest(id=notice.id))
    assert await notices(client) == []


async def test_an_answer_is_posted_plainly_where_replies_are_not_allowed(start, discord):
    async def forbid_replies(room, request):
        cause = "Cannot reply without permission to read message history"
        return refusal(400, 160002, cause) if "message_reference" in request else None

    discord.before_post = forbid_replies
    await start()
    await discord.say(GENERAL, ALICE, HEY)
    assert await eventually(lambda: discord.texts(GENERAL)) == ["hello"]
