"""Messages and Responses, one request at a time."""

import asyncio
import json
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager

import pytest

from tests.fakes import messages, responses
from tests.fakes.messages import FakeMessages
from tests.fakes.provider import Raw, cells, error, prose, sequence
from tests.fakes.responses import FakeResponses
from tests.model.prompts import HELLO, Client, with_results
from wakeful.home import Home
from wakeful.routing import configure_route
from wakeful.settings import Settings
from wakeful_protos.gateway.v1.operator_pb2 import ConfigureModelRequest
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, ROLE_USER, Message, ToolCall
from wakeful_protos.turns.v1.turns_pb2 import PROGRESS_KIND_CALL, PROGRESS_KIND_REASONING
from wakeful_turns.context import Entry, Preamble, Prompt
from wakeful_turns.model import request_body
from wakeful_turns.route_check import route_fault

KEY = "sk-a-long-secret-key"
MODELS = {FakeMessages: "claude-sonnet-5-6", FakeResponses: "gpt-5.6"}
both = pytest.mark.parametrize("fake", MODELS)


@asynccontextmanager
async def served(fake, *answers, **route):
    async with (
        fake(sequence(*answers), KEY) as server,
        aclosing(Client(**server.route(MODELS[fake]) | route)) as client,
    ):
        yield server, client
    assert server.rejected == []


async def answered(client, history=(HELLO,)):
    event = await client.ask(history)
    assert event.HasField("model_responded"), event
    return event.model_responded


@both
async def test_an_answer_streams_and_its_reasoning_goes_back_as_it_came(fake):
    first = cells("a = 1", "print(a)", text="Two cells.", reasoning="Let me think.")
    async with served(fake, first, prose("Done.")) as (server, client):
        message = (await answered(client)).message
        assert message.text == "Two cells."
        assert [json.loads(call.arguments)["code"] for call in message.calls] == [
            "a = 1",
            "print(a)",
        ]
        assert client.streamed(PROGRESS_KIND_REASONING) == "Let me think."
        assert client.streamed(PROGRESS_KIND_CALL) == "".join(c.arguments for c in message.calls)
        history = with_results(message)
        await answered(client, history)
    assert "Let me think." in json.dumps(server.requests[1])
    rebuilt = request_body(Prompt(Preamble(client.setup), [Entry(message) for message in history]))
    assert json.loads(rebuilt) == server.requests[1]


@both
@pytest.mark.parametrize(
    "answer",
    [
        cells("pass", reasoning=f"The key is {KEY}."),
        prose(None, reasoning="Only thought."),
        cells("pass", reasoning="Too long.", finish_reason="max_tokens"),
    ],
    ids=["redacted", "nothing follows", "cut short"],
)
async def test_reasoning_that_would_be_refused_does_not_go_back(fake, answer):
    async with served(fake, answer, prose("Done.")) as (server, client):
        response = await answered(client)
        await answered(client, with_results(response.message))
    assert response.cut_short == bool(answer.finish_reason)
    assert not (response.cut_short and response.message.calls)
    assert KEY not in f"{response} {client.fragments}"
    assert answer.reasoning[:8] not in json.dumps(server.requests[1])


async def test_thinking_is_left_out_once_anything_before_it_has_changed():
    budgeted = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
    answer = cells("pass", reasoning="Bound.")
    async with served(FakeMessages, answer, parameters=budgeted) as (server, client):
        _, *step = with_results((await answered(client)).message)
        await answered(client, [HELLO, *step])
        await answered(client, [Message(role=ROLE_USER, text="A summary."), *step])
    kept, dropped = map(json.dumps, server.requests[1:])
    assert "Bound." in kept and "budget_tokens" in kept
    assert "thinking" not in dropped


@both
async def test_a_history_from_a_lax_server_is_made_acceptable(fake):
    calls = [ToolCall(id="functions.python:0" * 5, name="py thon", arguments="{broken")]
    lax = Message(role=ROLE_ASSISTANT, text=" ", calls=calls, extras_json='{"a":1}', provider="far")
    history = [*with_results(lax), *with_results(lax), Message(role=ROLE_ASSISTANT), HELLO]
    async with served(fake, prose("Fine.")) as (_, client):
        assert (await answered(client, history)).message.text == "Fine."


async def test_cached_tokens_count_as_input():
    usage = {"input_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 15}
    async with served(FakeMessages, prose("Hi", usage=usage)) as (_, client):
        first = (await answered(client)).usage
    details = {"cached_tokens": 80, "cache_write_tokens": 15}
    usage = {"input_tokens": 100, "output_tokens": 10, "input_tokens_details": details}
    async with served(FakeResponses, prose("Hi", usage=usage)) as (_, client):
        assert (await answered(client)).usage == first
    counts = first.input_tokens, first.cached_tokens, first.cache_write_tokens, first.output_tokens
    assert counts == (100, 80, 15, 10)


async def test_items_that_overlap_or_come_whole_are_each_read_once():
    def said(text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": f"msg_{text}", "role": "assistant", "content": content}

    def call(index, *pieces):
        whole = {"type": "function_call", "call_id": f"c{index}", "name": "python"}
        whole["arguments"] = "{}"
        return responses.item(index, whole, {"arguments": ""}, "function_call_arguments", pieces)

    *begun, done = call(2, "{", "}")
    chunks = [
        *responses.item(0, said("One."), {"content": []}, "output_text", ["One."]),
        *responses.item(1, said("Two."), {"content": []}),
        *begun,
        *call(3),
        done,
        responses.response("completed"),
    ]
    async with served(FakeResponses, Raw(chunks)) as (_, client):
        message = (await answered(client)).message
    assert message.text == "One.\n\nTwo."
    assert [call.arguments for call in message.calls] == ["{}", "{}"]


async def pings(opening):
    yield opening
    while True:
        yield messages.event("ping")
        await asyncio.sleep(0.01)


def messages_failures():
    refused, begun = messages.error, messages.start()
    capped = {"error_code": "enforced_spend_limit_reached"}
    overloaded = messages.event("error", error={"type": "overloaded_error", "message": "Busy"})
    return [
        (refused(529, "overloaded_error", "Overloaded"), "provider_error", True),
        (refused(429, "rate_limit_error", "Slow down"), "provider_rate_limit", True),
        (refused(429, "rate_limit_error", "Stop", details=capped), "provider_quota", False),
        (
            refused(400, "", "You have reached your specified API usage limits"),
            "provider_quota",
            False,
        ),
        (refused(400, "", "prompt is too long: 9 tokens > 8 maximum"), "context_too_long", False),
        (Raw([begun, overloaded]), "provider_error", True),
        (Raw([begun, messages.stop("refusal", output_tokens=3)]), "provider_rejected", False),
        (Raw([begun]), "provider_error", True),
        (Raw([begun], then="cut"), "provider_error", True),
    ]


def responses_failures():
    begun, ended = responses.response("in_progress"), responses.response
    too_long = {"code": "context_length_exceeded", "message": "Too long"}
    filtered = {"reason": "content_filter"}
    return [
        (error(429, "No credit", type="insufficient_quota"), "provider_quota", False),
        (error(503, "Down"), "provider_error", True),
        (Raw([begun, ended("failed", error={"code": "server_error"})]), "provider_error", True),
        *(
            (Raw([begun, ended("failed", error={"code": code})]), "provider_rejected", False)
            for code in ("invalid_prompt", "bio_policy", "image_too_large")
        ),
        (Raw([begun, ended("failed", error=too_long)]), "context_too_long", False),
        (Raw([begun, messages.event("error", **too_long)]), "context_too_long", False),
        (Raw([begun, messages.event("error", error=too_long)]), "context_too_long", False),
        (
            Raw([begun, ended("incomplete", incomplete_details=filtered)]),
            "provider_rejected",
            False,
        ),
        (Raw([begun]), "provider_error", True),
        (Raw([begun], then="cut"), "provider_error", True),
    ]


@pytest.mark.parametrize(
    ("fake", "cases"), [(FakeMessages, messages_failures), (FakeResponses, responses_failures)]
)
async def test_each_failure_is_tried_once_and_gets_its_reason(fake, cases):
    cases = [
        *cases(),
        (Raw([b"<html>"], content_type="text/html"), "provider_rejected", False),
        (Raw([b""], 307, headers={"Location": "/elsewhere"}), "provider_rejected", False),
    ]
    async with served(fake, *(answer for answer, *_ in cases)) as (server, client):
        failures = [(await client.ask()).model_failed for _ in cases]
    assert [(one.reason, one.transient) for one in failures] == [case[1:] for case in cases]
    assert "raised" not in str(failures) and len(server.requests) == len(cases)


@both
async def test_keep_alives_do_not_hide_a_stall_and_a_wait_is_passed_on(fake):
    answers = error(429, "Wait", {"retry-after": "7"}), Raw(pings(b": open\n\n"))
    async with served(fake, *answers) as (server, client):
        assert (await client.ask()).model_failed.retry_after_ms == 7000
        async with aclosing(Client(**server.route(stall_seconds=0.1))) as hasty:
            assert "wrote nothing for 0.1 seconds" in (await hasty.ask()).model_failed.detail


@both
async def test_only_the_routes_own_key_is_sent_and_it_is_never_shown(fake, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"X-Api-Key: {KEY}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}")
    for key in ("", "sk-the-wrong-key"):
        async with served(fake, prose("Hi"), api_key=key) as (server, client):
            event = await client.ask()
        assert event.model_failed.reason == "provider_auth" and "sk-" not in str(event)
    async with aclosing(Client(**server.route())) as client:
        gone = (await client.ask()).model_failed
    assert gone.reason == "provider_unreachable" and "Connection refused" in gone.detail


@pytest.mark.parametrize(("fake", "preset"), [(FakeMessages, "anthropic"), (FakeResponses, "")])
async def test_set_up_saves_the_api_of_a_preset_or_of_an_endpoint(tmp_path, fake, preset):
    home = Home(tmp_path / "home")
    home.create()
    async with served(fake, cells("print(1)")) as (server, _):
        url = server.base_url + ("/v1" if preset else "/responses")
        request = ConfigureModelRequest(preset=preset, base_url=url, model="m", api_key=KEY)
        await configure_route(home, request, route_fault)
    assert Settings.load(home).model.api == server.api and len(server.requests) == 1


def test_the_service_starts_without_the_sdks_or_the_price_list():
    heavy = "{'anthropic', 'openai', 'genai_prices'}"
    code = f"import sys, wakeful_turns.service; assert not {heavy} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
