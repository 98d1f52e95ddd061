import json

import aiohttp
import pytest

from tests.fakes.provider import FakeProvider, cells, delta, prose
from tests.model.prompts import (
    HELLO,
    TOOLS,
    call,
    served,
    setup_for,
    stream,
    with_results,
)
from wakeful.settings import ModelSettings
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, Message, ToolCall
from wakeful_turns.context import Entry, Preamble, Prompt
from wakeful_turns.model import request_body, request_parameters

OPENAI = "https://api.openai.com/v1"
LOCAL = "http://localhost:11434/v1"


def parameters(base_url, name, **route):
    return request_parameters(ModelSettings(base_url=base_url, name=name, **route))


def sent(entries, base_url=LOCAL, name="some-model"):
    setup = setup_for(ModelSettings(base_url=base_url, name=name))
    return json.loads(request_body(Prompt(Preamble(setup), entries)))


def assistant(text="", name="python", arguments="{}", **fields):
    calls = [ToolCall(id="a", name=name, arguments=arguments)]
    return Message(role=ROLE_ASSISTANT, text=text, calls=calls, **fields)


def test_the_provider_is_the_host_and_any_port():
    assert ModelSettings(base_url="https://API.openai.com/v1").provider == "api.openai.com"
    assert ModelSettings(base_url=LOCAL).provider == "localhost:11434"


def test_a_request_holds_the_parameters_tools_and_messages():
    function = {"name": "python", "arguments": "{}"}
    assert sent([Entry(message) for message in with_results(assistant("Hm\0"))]) == {
        "model": "some-model",
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 16_000,
        "tools": [{"type": "function", "function": TOOLS[0]}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hello"},
            {
                "role": "assistant",
                "content": "Hm\0",
                "tool_calls": [{"id": "a", "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": "a", "content": "ok"},
        ],
    }


@pytest.mark.parametrize(
    ("base_url", "name", "key"),
    [
        (OPENAI, "anything", "max_completion_tokens"),
        ("https://mine.openai.azure.com/openai/v1", "mine", "max_completion_tokens"),
        (LOCAL, "o3", "max_completion_tokens"),
        (LOCAL, "gpt-oss:20b", "max_tokens"),
        ("https://api.deepseek.com", "deepseek-flash", "max_tokens"),
        ("https://notopenai.com/v1", "anything", "max_tokens"),
    ],
)
def test_the_output_cap_goes_under_the_key_that_the_server_reads(base_url, name, key):
    fields = parameters(base_url, name, max_output_tokens=9)
    assert {k: v for k, v in fields.items() if k.startswith("max")} == {key: 9}


@pytest.mark.parametrize("name", ["gpt-5.4", "gpt-5.6-mini", "gpt-5.10", "gpt-6"])
def test_reasoning_is_off_for_models_that_refuse_it_with_tools(name):
    assert parameters(OPENAI, name)["reasoning_effort"] == "none"


@pytest.mark.parametrize("name", ["gpt-5", "gpt-5.2", "gpt-4.1", "gpt-35-turbo", "openai/gpt-5.6"])
def test_other_models_get_no_reasoning_effort(name):
    assert "reasoning_effort" not in parameters(OPENAI, name)


def test_the_operators_parameters_win():
    own = {"max_tokens": 5, "reasoning_effort": None, "stream": False}
    fields = parameters(OPENAI, "gpt-5.6", max_output_tokens=9, parameters=own)
    assert fields == {"model": "gpt-5.6", "max_tokens": 5, "stream": False}


def test_a_message_is_encoded_once():
    entry = Entry(HELLO)
    sent([entry])
    first = entry.encoded
    sent([entry, Entry(HELLO)])
    assert first is not None and entry.encoded is first


def test_a_request_does_not_depend_on_what_was_sent_before():
    message = assistant(extras_json='{"reasoning": "Hm"}', provider="localhost:11434")
    entry = Entry(message)
    routes = [(LOCAL, "a"), (LOCAL, "deepseek-flash"), (LOCAL, "gemini-3"), (OPENAI, "a")]
    bodies = [sent([entry], *route)["messages"] for route in routes]
    assert bodies == [sent([Entry(message)], *route)["messages"] for route in routes]
    assert ["reasoning" in body[1] for body in bodies] == [True, True, True, False]


@pytest.mark.parametrize(
    "message",
    [
        assistant(arguments='{"code": "pri'),
        assistant(arguments=""),
        assistant(arguments="[1]"),
        assistant(name=""),
        Message(role=ROLE_ASSISTANT),
    ],
)
async def test_a_broken_answer_does_not_fail_later_requests(message):
    async with served(prose("Fine")) as (client, provider):
        event = await client.ask(with_results(message))
    assert (provider.rejected, event.model_responded.message.text) == ([], "Fine")


async def test_deepseek_gets_its_reasoning_back_even_when_there_was_none():
    answers = cells("1", reasoning="Let me see."), prose("Done")
    async with served(*answers, dialect="deepseek", name="deepseek-flash") as (client, provider):
        for _ in answers:
            message = (await client.ask()).model_responded.message
            await client.ask(with_results(message))
    returned = [request["messages"][2] for request in provider.requests[1::2]]
    assert [message["reasoning_content"] for message in returned] == ["Let me see.", ""]
    assert provider.rejected == []


async def test_gemini_gets_its_signature_back_on_the_same_call():
    async with served(cells("1", "2"), dialect="gemini", name="gemini-3") as (client, provider):
        await client.ask(with_results((await client.ask()).model_responded.message))
    first, second = provider.requests[1]["messages"][2]["tool_calls"]
    assert first["extra_content"] == {"google": {"thought_signature": "signature-1"}}
    assert "extra_content" not in second
    assert provider.rejected == []


@pytest.mark.parametrize("dialect", ["openai", "deepseek", "gemini"])
async def test_history_from_another_provider_is_accepted_without_its_extras(dialect):
    message = assistant(extras_json='{"reasoning_content": "theirs"}', provider="elsewhere")
    message.calls[0].extras_json = '{"extra_content": {"google": {"thought_signature": "theirs"}}}'
    async with served(prose("Fine"), dialect=dialect, name=f"{dialect}-x") as (client, provider):
        await client.ask(with_results(message))
    assert provider.rejected == []
    assert "theirs" not in json.dumps(provider.requests)


@pytest.mark.parametrize(
    ("base_url", "mark"),
    [
        ("https://api.deepseek.com", '"reasoning_content": ""'),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "thought_signature"),
    ],
)
def test_a_providers_rules_are_known_by_its_host_too(base_url, mark):
    assert mark in json.dumps(sent([Entry(assistant())], base_url))


async def test_openrouter_gets_its_reasoning_details_back_joined():
    def text(**fields):
        return {"type": "reasoning.text", "index": 0, **fields}

    sealed = {"type": "reasoning.encrypted", "data": "xyz"}
    pieces = [text(text="Let ", signature=None), text(text="me"), text(signature="s")]
    pieces += [text(text="Next"), sealed, sealed]
    answer = stream(*(delta(reasoning_details=[piece]) for piece in pieces), call("{}", "python"))
    async with served(answer) as (client, provider):
        message = (await client.ask()).model_responded.message
    body = sent([Entry(message)], provider.base_url)
    assert body["messages"][1]["reasoning_details"] == [
        text(text="Let me", signature="s"),
        text(text="Next"),
        sealed,
        sealed,
    ]


USER = {"role": "user", "content": "Hello"}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "ok"}


def calling(call_id="a", arguments="{}"):
    function = {"name": "python", "arguments": arguments}
    calls = [{"id": call_id, "type": "function", "function": function}]
    return {"role": "assistant", "content": None, "tool_calls": calls}


@pytest.mark.parametrize(
    ("dialect", "messages", "why"),
    [
        ("openai", [calling()], "no result"),
        ("openai", [RESULT], "answers no call"),
        ("openai", [calling(), USER, RESULT], "between"),
        ("openai", [calling() | {"tool_calls": []}, USER], "empty list"),
        ("openai", [calling(""), RESULT | {"tool_call_id": ""}], "no id"),
        ("openai", [calling(arguments="[]"), RESULT], "not a JSON object"),
        ("openai", [{"role": "assistant", "content": ""}, USER], "empty assistant"),
        ("openai", [calling() | {"reasoning_content": ""}, RESULT], "unknown fields"),
        ("deepseek", [calling(), RESULT], "must be passed back"),
        ("gemini", [calling(), RESULT], "thought_signature"),
    ],
)
async def test_the_fake_refuses_what_real_servers_do(dialect, messages, why):
    body = {"model": "m", "stream": True, "messages": [USER, *messages]}
    async with (
        FakeProvider(lambda _: prose("Fine"), dialect=dialect) as provider,
        aiohttp.request("POST", f"{provider.base_url}/chat/completions", json=body) as answer,
    ):
        assert answer.status == 400
    assert why in provider.rejected[0]
