"""What the tests of Discord share."""

import asyncio

from tests.fakes.discord import BOT, GENERAL, OPERATOR, SERVER, TOKEN
from tests.processes import PATIENCE
from wakeful.journal.events import is_settled
from wakeful_protos.gateway.v1.operator_pb2 import ListNoticesRequest

HEY = f"<@{BOT}>"
IN_GENERAL = f"discord.{GENERAL}"
IN_PRIVATE = "discord.operator"


def bot_settings(discord):
    return {
        "discord.token": TOKEN,
        "discord.api_url": discord.api_url,
        "discord.operator": OPERATOR,
        "discord.servers": [SERVER],
    }


async def soon(ask):
    """The first true answer."""
    async with asyncio.timeout(PATIENCE):
        while not (answer := await ask()):
            await asyncio.sleep(0.05)
    return answer


async def inputs_of(client, session):
    return [one async for one in client.inputs(session)]


async def settled(client, session, count):
    """The session's inputs, once it has this many and none is under way."""

    async def ask():
        found = await inputs_of(client, session)
        return len(found) >= count and all(is_settled(one.state) for one in found) and found

    return await soon(ask)


async def notices(client):
    return list((await client.call("ListNotices", ListNoticesRequest())).notices)


async def faults(client):
    return list((await client.status()).faults)
