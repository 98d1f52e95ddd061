"""Prompts, and a client on a scripted server, for the model tests."""

import json
from contextlib import aclosing, asynccontextmanager
from itertools import pairwise

from tests.fakes.provider import DONE, FakeProvider, Raw, delta, sequence
from wakeful.settings import ModelSettings
from wakeful.text import Redactor
from wakeful_protos.journal.v1.message_pb2 import ROLE_TOOL, ROLE_USER, Message, Setup
from wakeful_turns.context import Entry, Preamble, Prompt
from wakeful_turns.model import Models, use_route
from wakeful_turns.model.chat.answer import ChatAnswer
from wakeful_turns.model.scrubbing import Scrubber

TOOLS = [{"name": "python", "description": "Runs code.", "parameters": {"type": "object"}}]
HELLO = Message(role=ROLE_USER, text="Hello")


def setup_for(route):
    setup = Setup(system_prompt="Be brief.", tools_json=json.dumps(TOOLS))
    use_route(setup, route, Redactor([]))
    return setup


def with_results(message):
    """The history after `message`, ready for the next request."""
    results = [Message(role=ROLE_TOOL, call_id=call.id, text="ok") for call in message.calls]
    return [HELLO, message, *(results or [HELLO])]


class Client:
    def __init__(self, base_url, secrets=(), **route):
        self.route = ModelSettings(**{"base_url": base_url, "name": "some-model", **route})
        self.models = Models(Redactor(secrets))
        self.setup = setup_for(self.route)
        self.fragments = []

    async def ask(self, messages=(HELLO,)):
        prompt = Prompt(Preamble(self.setup), [Entry(message) for message in messages])
        return await self.models.complete(
            self.route, prompt, lambda *fragment: self.fragments.append(fragment)
        )

    def streamed(self, kind):
        return "".join(text for its_kind, text in self.fragments if its_kind == kind)

    async def aclose(self):
        await self.models.aclose()


@asynccontextmanager
async def served(*answers, dialect="openai", **route):
    async with (
        FakeProvider(sequence(*answers), dialect=dialect) as provider,
        aclosing(Client(provider.base_url, **route)) as client,
    ):
        yield client, provider


async def outcome(answer, **route):
    async with served(answer, **route) as (client, _):
        return await client.ask()


async def response(answer, **route):
    event = await outcome(answer, **route)
    assert event.HasField("model_responded"), event
    return event.model_responded


async def failure(answer, **route):
    event = await outcome(answer, **route)
    assert event.HasField("model_failed"), event
    return event.model_failed


def stream(*chunks, finish_reason="stop"):
    return Raw([*chunks, delta(finish_reason), DONE])


def document(body, status=200):
    return Raw([json.dumps(body).encode()], status, "application/json")


def call(arguments=None, name=None, **fields):
    """One tool-call delta, as an event."""
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def read(chunks, secrets=()):
    """The message and the streamed text for exactly these reads, which a socket may merge."""
    fragments = []
    answer = ChatAnswer(Scrubber(secrets), lambda _, text: fragments.append(text), "here")
    for chunk in chunks:
        answer.feed(chunk)
    answer.end()
    return answer.responded().model_responded.message, "".join(fragments)


def cut(whole, places):
    ends = sorted({place % (len(whole) + 1) for place in places} | {0, len(whole)})
    return [whole[start:end] for start, end in pairwise(ends)]
