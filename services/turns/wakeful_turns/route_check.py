"""Proves that a route can do what the agent needs of it: call its tool, or write a summary."""

import asyncio
import json
from contextlib import aclosing

from wakeful.sections.routes import PATHS, Route, Routes
from wakeful.text import Redactor
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_protos.turns.v1.turns_pb2 import TestedRoute, TestRouteResponse
from wakeful_turns.context import Preamble, Prompt, user_entry
from wakeful_turns.loop.cells import TOOL
from wakeful_turns.model import Models, use_route
from wakeful_turns.setup import NO_MODEL, TOOLS

# A local model may first have to be loaded.
CHECK_SECONDS = 120


async def check_routes(routes: Routes) -> TestRouteResponse:
    others = routes.others() if routes.configured else []
    main, *faults = await asyncio.gather(*map(route_fault, [routes, *others]))
    tested = [
        TestedRoute(section=route.section, base_url=route.base_url, model=route.name, fault=fault)
        for route, fault in zip(others, faults, strict=True)
    ]
    return TestRouteResponse(fault=main, others=tested)


async def route_fault(route: Route) -> str:
    """What is wrong with the route and how to fix it, or nothing. The call is never run."""
    if not route.configured:
        return NO_MODEL
    redact = Redactor([route.api_key.get_secret_value()])
    setup = Setup(system_prompt="This is a connection test.")
    use_route(setup, route, redact)
    ask = "Answer with one word."
    if calls := route.section != "model.summary":
        setup.tools_json = json.dumps(TOOLS)
        ask = f"Answer only by calling the `{TOOL}` tool with the code `print(1)`."
    try:
        async with aclosing(Models(redact)) as models, asyncio.timeout(CHECK_SECONDS):
            event = await models.complete(route, Prompt(Preamble(setup), [user_entry(ask)]), None)
    except TimeoutError:
        fix = f"Check {route.setting('base_url')}."
        return f"{route.provider} did not answer in {CHECK_SECONDS} s. {fix}"
    if event.HasField("model_failed"):
        detail = event.model_failed.detail
        return f"{detail} {_where_it_asked(route)}" if "(HTTP 404" in detail else detail
    message = event.model_responded.message
    if not calls:
        return "" if message.text.strip() else f"{route.name} answered with no text."
    if not any(call.name == TOOL for call in message.calls):
        return (
            f"{route.name} answered without calling the tool that it was asked to call. "
            "Choose a model, and a server, that support tool calls."
        )
    return ""


def _where_it_asked(route: Route) -> str:
    tried = f"The request went to {route.base_url}{PATHS[route.api]}."
    if route.base_url.endswith("/v1") or route.api == "messages":
        return tried.replace("/v1/v1/", "/v1/")
    return f"{tried} Most servers need a base URL that ends in /v1."
