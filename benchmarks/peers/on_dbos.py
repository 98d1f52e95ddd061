"""A workflow of three steps, whose id is the idempotency key.

History is a table that the last step adds to, and is cached, so no step reads or stores it whole.
"""

import sys
from collections import defaultdict

import asyncpg
import orjson
import uvloop
from dbos import DBOS, SetWorkflowID

from benchmarks.peers.turn import Message, Model, reply_to, serve

_POLL_SECONDS = 0.01  # The default is 1 s, which would be all that is measured.


async def main(database_url: str, model_url: str, how: str) -> None:
    model = Model(model_url)
    pool = await asyncpg.create_pool(database_url, min_size=4, max_size=8, reset=_keep_state)
    await pool.execute("CREATE TABLE history (id text PRIMARY KEY, session text, messages bytea)")
    histories: defaultdict[str, list[Message]] = defaultdict(list)

    @DBOS.step()
    async def ask(session: str, messages: list[Message]) -> Message:
        return await model.answer(histories[session] + messages)

    @DBOS.step()
    async def reply(answer: Message) -> Message:
        return reply_to(answer)

    @DBOS.step()
    async def conclude(session: str, messages: list[Message]) -> None:
        messages = [*messages, await model.answer(histories[session] + messages)]
        row = DBOS.workflow_id, session, orjson.dumps(messages)
        await pool.execute("INSERT INTO history VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", *row)
        histories[session] += messages

    @DBOS.workflow()
    async def workflow(session: str, text: str) -> str:
        asked = {"role": "user", "content": text}
        answer = await ask(session, [asked])
        result = await reply(answer)
        await conclude(session, [asked, answer, result])
        return result["content"]

    async def direct(session: str, key: str, text: str) -> str:
        with SetWorkflowID(key):
            return await workflow(session, text)

    async def queued(session: str, key: str, text: str) -> str:
        with SetWorkflowID(key):
            handle = await DBOS.enqueue_workflow_async("turns", workflow, session, text)
        return await handle.get_result(polling_interval_sec=_POLL_SECONDS)

    DBOS(config={"name": "peer", "system_database_url": database_url, "log_level": "ERROR"})
    DBOS.launch()
    if how == "queued":
        await DBOS.register_queue_async("turns", polling_interval_sec=_POLL_SECONDS)
    await serve(queued if how == "queued" else direct)


async def _keep_state(connection: object) -> None:
    """A reset would cost a round trip."""


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
