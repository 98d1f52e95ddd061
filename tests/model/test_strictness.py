"""The scripted servers refuse what the real ones are known to, or passing them proves nothing."""

import copy
from functools import reduce
from operator import getitem

import pytest

from tests.fakes.messages import FakeMessages
from tests.fakes.provider import cells
from tests.fakes.responses import FakeResponses
from tests.model.prompts import with_results
from tests.model.test_sdks import answered, served

GONE = object()
STEP, RESULT = ("messages", 1, "content"), ("messages", 2, "content", 0)
# Each is a place in a good request, what to put there, and words of the refusal.
SPOILED = {
    FakeMessages: [
        (("max_tokens",), GONE, "max_tokens"),
        (("tools", 0, "name"), "py thon", "pattern"),
        (("tools", 0, "input_schema", "type"), "array", "input_schema"),
        (("cache_control", "ttl"), "2h", "cache_control"),
        (("thinking", "type"), "on", "thinking type"),
        (("thinking", "budget_tokens"), 2000, "budget"),
        (("thinking",), {"type": "enabled", "budget_tokens": 1023}, "budget"),
        (("thinking",), {"type": "enabled", "budget_tokens": 16_000}, "budget"),
        (("system", 0, "text"), "Changed.", "signature"),
        (("messages", 0, "content", 0, "text"), "Changed.", "signature"),
        ((*STEP, 0, "thinking"), "Changed.", "signature"),
        ((*STEP, 0, "cache_control"), {"type": "ephemeral"}, "not cached"),
        ((*STEP, 1, "name"), "py thon", "pattern"),
        ((*STEP, 1, "input"), "{}", "object"),
        (RESULT, {"type": "text", "text": "Hi"}, "no tool_result"),
        ((*RESULT, "content", 0, "text"), " ", "whitespace"),
        ((*RESULT, "content", 0), {"type": "redacted_thinking", "data": "x"}, "misplaced"),
    ],
    FakeResponses: [
        (("max_tokens",), 100, "unknown"),
        (("model",), "gpt-4.1", "does not reason"),
        (("model",), "gpt-5.4", "invalid_encrypted_content"),
        (("tools", 0, "name"), "py thon", "pattern"),
        (("tools", 0, "strict"), True, "additionalProperties"),
        (("input", 0), {"type": "function_call_output", "call_id": "call_2"}, "No tool call"),
        (("input", 0, "id"), "rs_1", "Duplicate"),
        (("input", 0, "id"), "mine", "Invalid id"),
        (("input", 1), GONE, "required 'reasoning'"),
        (("input", 1, "encrypted_content"), GONE, "not found"),
        (("input", 2, "id"), GONE, "following item"),
        (("input", 2, "name"), "py thon", "pattern"),
        (("input", 2, "arguments"), {}, "string"),
        (("input", 3), GONE, "No tool output"),
        (("input", 3, "output"), {}, "string"),
    ],
}


@pytest.mark.parametrize("fake", SPOILED)
async def test_a_good_request_with_one_thing_wrong_is_refused_for_that(fake):
    async with served(fake, cells("pass", reasoning="Hm.")) as (server, client):
        await answered(client, with_results((await answered(client)).message))
    for (*path, last), value, words in SPOILED[fake]:
        request = copy.deepcopy(server.requests[1])
        holder = reduce(getitem, path, request)
        holder[last] = value
        if value is GONE:
            del holder[last]
        with pytest.raises((ValueError, KeyError), match=words):
            server._check(request)
