"""Memory as the operator and the agent use it."""

import asyncio
import json
from datetime import UTC, datetime

from tests.fakes.provider import cells, reply
from tests.stack import PATIENCE, last_message, said
from wakeful_protos.turns.v1 import memory_pb2 as api

MAY = datetime(2025, 5, 8, tzinfo=UTC)
WAKING = "discord.mention"


def obey(request):
    """A model that evaluates what follows `>>>`, and otherwise only acknowledges."""
    _, asked, code = last_message(request).rpartition(">>> ")
    if not asked or request["messages"][-1]["role"] != "user":
        return reply("Very well.")
    return cells(
        f"import json\ntry: value = {code}\nexcept Exception as error: value = str(error)\n"
        # In hex, or each answer would be found by the next search.
        "await local.send(json.dumps(value).encode().hex())\nawait runtime.wait()"
    )


async def run(stack, code, **options):
    (answer,) = said(await stack.ask(f">>> {code}", **options))
    return json.loads(bytes.fromhex(answer))


async def recall(stack, query, **options):
    """The hits that hold the query, which the request itself does not."""
    code = f"await memory.search(bytes.fromhex({query.encode().hex()!r}).decode(), limit=50)"
    return [hit for hit in await run(stack, code, **options) if query in hit["text"]]


async def remember(stack, text, **options):
    code = f"await memory.remember(bytes.fromhex({text.encode().hex()!r}).decode())"
    return await run(stack, code, **options)


async def call(stack, method, **fields):
    return await stack.client.call(method, getattr(api, f"{method}Request")(**fields))


async def search(stack, query, **fields):
    return list((await call(stack, "SearchMemory", query=query, **fields)).hits)


async def best(stack, query, **fields):
    return next((hit.id for hit in await search(stack, query, **fields)), None)


async def bring(stack, texts, session="main", **fields):
    """Imports texts by their ids."""
    records = [
        api.MemoryRecord(id=key, speaker="Ann", text=text, time=MAY) for key, text in texts.items()
    ]
    return await call(stack, "ImportMemory", session=session, records=records, **fields)


async def taint_of(stack, session="main"):
    return list((await stack.client.get_session(session)).taint)


async def until_sql(stack, condition):
    """For background work, which gives no other signal."""
    async with asyncio.timeout(PATIENCE), stack.sql() as database:
        while not await database.fetchval(f"SELECT {condition}"):
            await asyncio.sleep(0.02)
