"""A graph of a model node and a tool node, with a thread for each session.

Messages are plain dicts, which are cheaper than LangChain's. LangGraph has no idempotency key, so
the key is stored with the message and never checked.
"""

import operator
import sys
from typing import Annotated, TypedDict

import uvloop
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from benchmarks.peers.turn import Message, Model, reply_to, serve


class State(TypedDict):
    messages: Annotated[list[Message], operator.add]


async def main(database_url: str, model_url: str) -> None:
    model = Model(model_url)

    async def ask(state: State) -> State:
        return {"messages": [await model.answer(state["messages"])]}

    async def reply(state: State) -> State:
        return {"messages": [reply_to(state["messages"][-1])]}

    async def after_answer(state: State) -> str:
        return "reply" if "tool_calls" in state["messages"][-1] else END

    builder = StateGraph(State).add_node(ask).add_node(reply)
    builder.add_edge(START, "ask").add_edge("reply", "ask")
    builder.add_conditional_edges("ask", after_answer)

    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(database_url, min_size=16, kwargs=options, open=False) as pool:
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        graph = builder.compile(checkpointer=saver)

        async def turn(session: str, key: str, text: str) -> str:
            asked = {"messages": [{"role": "user", "content": text, "id": key}]}
            thread = {"configurable": {"thread_id": session}}
            return (await graph.ainvoke(asked, thread, durability="sync"))["messages"][-2][
                "content"
            ]

        await serve(turn)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
