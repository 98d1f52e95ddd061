import json
from contextlib import aclosing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fakes.provider import FakeProvider, Raw, cells, delta, error, event, prose
from tests.model.prompts import Client, call, cut, outcome, read, response, served, stream
from wakeful.text import REDACTED, Redactor

KEY = "sk-canary/0123456789s"


async def test_the_key_is_sent_and_a_wrong_one_is_not_repeated():
    async with (
        FakeProvider(lambda _: prose("Hi"), api_key="the-right-key") as provider,
        aclosing(Client(provider.base_url, api_key="the-right-key")) as right,
        aclosing(Client(provider.base_url, api_key=KEY)) as wrong,
    ):
        assert (await right.ask()).model_responded.message.text == "Hi"
        refused = await wrong.ask()
    assert refused.model_failed.detail.endswith(f"{REDACTED}); check model.api_key.")
    assert "canary" not in str(refused)


ECHOES = {
    "text": prose(KEY),
    "reasoning": prose("Hi", reasoning=KEY),
    "arguments": cells(KEY),
    "escaped arguments": stream(*map(call, json.dumps({"code": KEY}).replace("/", "\\/"))),
    "interleaved calls": stream(
        call(KEY[:6], index=0), call("{}", index=1), call(KEY[6:], index=0)
    ),
    "call fields": stream(call("{}", KEY, id=KEY, extra_content={KEY: [KEY]})),
    "details": stream(
        *(delta(reasoning_details=[{"type": "reasoning.text", "text": c}]) for c in KEY)
    ),
    "labels": stream(event({"id": KEY, "model": "x" * 188 + KEY})),
    "late error": stream(event({"error": KEY})),
    "escaped error": Raw([json.dumps({"error": KEY}).replace("-", "\\u002d").encode()], 400),
    "error at the cut": error(400, "x" * 275 + KEY),
    "page": Raw([f"<p>{KEY}".encode()]),
    "redirect": Raw([], 307, headers={"Location": f"/{KEY}"}),
}


@pytest.mark.parametrize("place", ECHOES)
async def test_an_echoed_secret_is_in_nothing_returned_or_streamed(place):
    async with served(ECHOES[place], secrets=[KEY]) as (client, _):
        everything = str(await client.ask()) + "".join(text for _, text in client.fragments)
    assert "[redact" in everything
    assert "canary" not in everything and "0123" not in everything


async def test_a_secret_written_with_escapes_is_not_in_the_decoded_arguments():
    escaped = "".join(f"\\u{ord(character):04x}" for character in KEY)
    responded = await response(stream(call(f'{{"code": "{escaped}"}}')), secrets=[KEY])
    assert json.loads(responded.message.calls[0].arguments) == {"code": REDACTED}


async def test_the_start_of_a_secret_is_not_shown_when_the_stream_ends_there():
    async with served(Raw([delta(content=f"It is {KEY[:-1]}")]), secrets=[KEY]) as (client, _):
        await client.ask()
    assert [text for _, text in client.fragments] == ["It is "]


async def test_the_start_of_a_secret_is_not_kept_when_an_error_hangs_there():
    answer = Raw([f"Bad key {KEY[:-1]}".encode()], 401, then="hang")
    failed = await outcome(answer, secrets=[KEY], stall_seconds=3)
    assert (failed.model_failed.reason, failed.diagnostics.raw) == ("provider_auth", "Bad key ")


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([KEY, KEY[:9], KEY[1:], "s", " ", "é"])).map("".join),
    st.lists(st.integers(0, 500), max_size=40),
)
def test_a_secret_is_removed_wherever_the_fragments_end(text, places):
    deltas = [delta(content=piece) for piece in cut(text, places)]
    message, streamed = read(stream(*deltas).chunks, [KEY])
    assert message.text == streamed == Redactor([KEY])(text)
