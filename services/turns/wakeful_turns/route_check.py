"""Proves that a route can do the one thing that the agent needs: call its tool."""

import asyncio
import json

from wakeful.settings import ModelSettings
from wakeful.text import Redactor
from wakeful_protos.journal.v1.message_pb2 import ROLE_USER, Message, Setup
from wakeful_turns.context import Entry, Prompt
from wakeful_turns.loop.cells import TOOL
from wakeful_turns.model import ChatModel, provider_of, request_parameters
from wakeful_turns.setup import NO_MODEL, TOOLS

# A local model may first have to be loaded.
CHECK_SECONDS = 120


async def route_fault(route: ModelSettings) -> str:
    """What is wrong with the route and how to fix it, or nothing. The call is never run."""
    if not route.configured:
        return NO_MODEL
    setup = Setup(
        system_prompt="This is a connection test. Answer only with a tool call.",
        tools_json=json.dumps(TOOLS),
        parameters_json=json.dumps(request_parameters(route)),
        provider=provider_of(route),
    )
    ask = Entry(Message(role=ROLE_USER, text=f"Call the `{TOOL}` tool with the code `print(1)`."))
    model = ChatModel(route, Redactor([route.api_key.get_secret_value()]))
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            event = await model.complete(Prompt(setup, [ask]), None)
    except TimeoutError:
        return f"{setup.provider} did not answer in {CHECK_SECONDS} s. Check model.base_url."
    finally:
        await model.close()
    if event.HasField("model_failed"):
        detail = event.model_failed.detail
        return f"{detail} {_where_it_asked(route)}" if "(HTTP 404" in detail else detail
    if not any(call.name == TOOL for call in event.model_responded.message.calls):
        return (
            f"{route.name} answered without calling the tool that it was asked to call. "
            "Choose a model, and a server, that support tool calls."
        )
    return ""


def _where_it_asked(route: ModelSettings) -> str:
    tried = f"The request went to {route.base_url}/chat/completions."
    if route.base_url.endswith("/v1"):
        return tried
    return f"{tried} Most servers need a base URL that ends in /v1."
