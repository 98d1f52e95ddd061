"""The three APIs, behind one set of functions. An SDK is imported when a route first needs it."""

import asyncio
import importlib
import json
from dataclasses import replace
from typing import Any

from wakeful.sections.routes import Route
from wakeful.text import Redactor
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import ModelRoute, Setup
from wakeful_turns.context import Preamble, Prompt
from wakeful_turns.model.chat import request as chat
from wakeful_turns.model.chat.client import ChatModel
from wakeful_turns.model.client import Client
from wakeful_turns.model.failures import blames_output_limit
from wakeful_turns.model.messages import request as messages
from wakeful_turns.model.responses import request as responses
from wakeful_turns.model.scrubbing import OnFragment
from wakeful_turns.model.wire import tokens

_PARAMETERS = {
    "chat": chat.parameters,
    "messages": messages.parameters,
    "responses": responses.parameters,
}
_BODIES = {"chat": chat.body, "messages": messages.body, "responses": responses.body}
_OUTPUT_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_LEAST_OUTPUT_TOKENS = 500
_LOWER_LIMITS = (8000, 4000, 2000, 1000)


def request_parameters(route: Route) -> dict[str, Any]:
    """A request's fields other than its messages and tools."""
    parameters = _PARAMETERS[route.api](route) | route.parameters
    return {key: value for key, value in parameters.items() if value is not None}


def use_route(record: Setup | ModelRoute, route: Route, redact: Redactor) -> None:
    """Write down what a request's body depends on."""
    record.api = "" if route.api == "chat" else route.api
    record.provider, record.vision = route.provider, route.vision
    record.parameters_json = redact(json.dumps(request_parameters(route)))


def request_body(prompt: Prompt) -> bytes:
    """The request for `prompt`, with every field that is sent."""
    return _BODIES[prompt.setup.api or "chat"](prompt)


def output_limits(route: Route) -> tuple[int, int]:
    """How low the limit on an answer may be set, and what it is."""
    fields = request_parameters(route)
    most = next(filter(None, (tokens(fields, key) for key in _OUTPUT_CAPS)), route.output_tokens)
    # A fixed budget for thinking must fit under the limit.
    return min(most, tokens(fields.get("thinking"), "budget_tokens") + _LEAST_OUTPUT_TOKENS), most


def with_output_limit(prompt: Prompt, limit: int) -> Prompt:
    """A limit that is already lower stays."""
    setup, fields = Setup(), json.loads(prompt.setup.parameters_json)
    setup.CopyFrom(prompt.setup)
    lowered = {key: min(limit, tokens(fields, key)) for key in _OUTPUT_CAPS if key in fields}
    setup.parameters_json = json.dumps(fields | lowered)
    return replace(prompt, preamble=Preamble(setup))


class Models:
    """The clients of an installation's routes. Any number of requests may run at once."""

    def __init__(self, redact: Redactor) -> None:
        self._redact = redact
        self._clients: dict[str, Client[Any]] = {}
        # For the routes whose model allows less than the default.
        self._output_limits: dict[str, int] = {}

    async def complete(self, route: Route, prompt: Prompt, on_fragment: OnFragment | None) -> Event:
        """Makes one try, and returns `model_responded` or `model_failed`. It does not raise."""
        if (section := route.section) not in self._clients:
            kind = await _client_for(route.api)
            self._clients.setdefault(section, kind(route, self._redact))
        client, limit = self._clients[section], self._output_limits.get(section)
        if limit:
            prompt = with_output_limit(prompt, limit)
        event = await client.complete(prompt, on_fragment)
        if not (event.HasField("model_failed") and blames_output_limit(event.model_failed)):
            return event
        # What a full context leaves room for says nothing of the next request.
        lasting = event.model_failed.reason != "context_too_long"
        for lower in _lower_limits(route, limit or route.output_tokens):
            event = await client.complete(with_output_limit(prompt, lower), on_fragment)
            if lasting and event.HasField("model_responded"):
                self._output_limits[section] = lower
            if not blames_output_limit(event.model_failed):
                break
        return event

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()


def _lower_limits(route: Route, refused: int) -> list[int]:
    """What to try in place of the default. The operator's own limit is never second-guessed."""
    if route.max_output_tokens or not route.parameters.keys().isdisjoint(_OUTPUT_CAPS):
        return []
    return [limit for limit in _LOWER_LIMITS if limit < refused]


async def _client_for(api: str) -> type[Client[Any]]:
    if api == "chat":
        return ChatModel
    # The import takes a second, which other sessions must not wait for.
    module = await asyncio.to_thread(importlib.import_module, f"{__package__}.{api}.client")
    kind: type[Client[Any]] = getattr(module, f"{api.title()}Model")
    return kind
