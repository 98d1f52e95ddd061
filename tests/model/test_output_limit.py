"""Servers that allow a shorter answer than the default."""

from contextlib import aclosing

import pytest

from tests.fakes.provider import FakeProvider, cells, error
from tests.model.prompts import HELLO
from wakeful.sections.routes import Route
from wakeful.text import Redactor
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_turns.context import Entry, Preamble, Prompt
from wakeful_turns.model import Models, use_route
from wakeful_turns.route_check import route_fault

TOO_LARGE = "max_tokens is too large. This model supports at most 4096 completion tokens."
FULL = (
    "This model's maximum context length is 8192 tokens. However, you requested 17200 tokens "
    "(1200 in the messages, 16000 in the completion)."
)


@pytest.mark.parametrize(
    ("refusal", "allowed", "own", "limits", "works"),
    [
        (TOO_LARGE, 4096, None, [16_000, 8000, 4000, 4000], True),
        (FULL, 6992, None, [16_000, 8000, 4000] * 2, True),
        (TOO_LARGE, 4096, 5000, [5000] * 2, False),
        (TOO_LARGE, 10, None, [16_000, 8000, 4000, 2000, 1000] * 2, False),
    ],
)
async def test_only_the_default_limit_is_lowered(refusal, allowed, own, limits, works):
    def script(request):
        return error(400, refusal) if request["max_tokens"] > allowed else cells("print(1)")

    async with FakeProvider(script) as server, aclosing(Models(Redactor([]))) as models:
        route = Route(**server.route("small"), max_output_tokens=own)
        use_route(setup := Setup(system_prompt="Be brief."), route, Redactor([]))
        for _ in range(2):
            event = await models.complete(route, Prompt(Preamble(setup), [Entry(HELLO)]), None)
            assert event.HasField("model_responded") == works
        assert [request["max_tokens"] for request in server.requests] == limits
        fault = await route_fault(route)
        assert not fault if works else "set model.max_output_tokens" in fault
