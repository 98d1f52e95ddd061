import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fakes.provider import DONE, Raw, cells, delta, event, prose
from tests.model.prompts import (
    HELLO,
    call,
    cut,
    document,
    read,
    response,
    served,
    setup_for,
    stream,
)
from wakeful.settings import ModelSettings
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, Usage
from wakeful_protos.turns.v1.turns_pb2 import (
    PROGRESS_KIND_CALL,
    PROGRESS_KIND_PROSE,
    PROGRESS_KIND_REASONING,
)
from wakeful_turns.context import Entry, Preamble, Prompt
from wakeful_turns.model import request_body
from wakeful_turns.model.failures import Failure

seeded = settings(derandomize=True, deadline=None, database=None)
places = st.lists(st.integers(0, 2000), max_size=30)
A, B = '{"code": "a"}', '{"code": "b"}'


async def test_an_answer_is_streamed_and_returned_whole():
    async with served(cells("a", "b", text="On it.", reasoning="Hm.")) as (client, provider):
        outcome = await client.ask()
    message = outcome.model_responded.message
    assert (message.role, message.text) == (ROLE_ASSISTANT, "On it.")
    assert [(c.id, c.name, c.arguments) for c in message.calls] == [
        ("call_1", "python", A),
        ("call_2", "python", B),
    ]
    assert json.loads(message.extras_json) == {"reasoning": "Hm."}
    assert message.provider == f"127.0.0.1:{provider.port}"
    assert client.streamed(PROGRESS_KIND_REASONING) == "Hm."
    assert client.streamed(PROGRESS_KIND_PROSE) == "On it."
    assert client.streamed(PROGRESS_KIND_CALL) == A + B
    diagnostics = outcome.diagnostics
    assert (diagnostics.response_id, diagnostics.response_model) == ("response-1", "scripted")


async def test_an_answer_without_extras_names_no_provider():
    answer = stream(delta(content="Hi", reasoning_content=None), call(A, "python", signature=None))
    message = (await response(answer)).message
    assert (message.provider, message.extras_json, message.calls[0].extras_json) == ("", "", "")


TWO_CALLS = {
    "interleaved": [
        call(A[:4], "python", index=0, id="x"),
        call(B[:4], "python", index=1, id="y"),
        call(A[4:], index=0),
        call(B[4:], index=1),
    ],
    "no index": [call(A[:4], "python", id="x"), call(A[4:]), call(B, "python", id="y")],
    "always index 0": [call(A, "python", index=0, id="x"), call(B, "python", index=0, id="y")],
    "no ids": [call(A, "python", index=0), call(B, "python", index=1, id="")],
    "neither": [call(A, "python", id=""), call("", "python", id=""), call(B)],
    "one id for both": [call(A, "python", index=0, id="x"), call(B, "python", index=1, id="x")],
    "id and name repeated": [
        call(part, "python", id=call_id)
        for call_id, part in [("x", A[:4]), ("y", B), ("x", A[4:]), ("y", "")]
    ],
    "name repeated": [call(part, "python", index=n) for n in (0, 1) for part in (A, B)[n]],
    "id comes late": [call("", "python", index=0), call(A, index=0, id="x"), call(B, "python")],
    "objects": [call(json.loads(A), "python", id="x"), call(json.loads(B), "python", id="y")],
    "an empty delta": [call(A, "python", id="x"), call(B, "python", id="y"), call(index=7)],
}


@pytest.mark.parametrize("style", TWO_CALLS)
async def test_parallel_calls_are_told_apart(style):
    calls = (await response(stream(*TWO_CALLS[style]))).message.calls
    assert [(c.name, c.arguments) for c in calls] == [("python", A), ("python", B)]
    assert len({c.id for c in calls} - {""}) == 2


@pytest.mark.parametrize("position", [0, 1])
async def test_a_lone_signature_stays_with_its_call(position):
    deltas = [call(A, "python", id="x")]
    deltas.insert(position, call(extra_content={"vertex": {"thought_signature": "s"}}))
    (only,) = (await response(stream(*deltas))).message.calls
    assert json.loads(only.extras_json) == {"extra_content": {"vertex": {"thought_signature": "s"}}}


@pytest.mark.parametrize("arguments", ['{"code": "\\u00e9', "", "print(1)", '{ "a":"\\u00e9" }'])
async def test_arguments_are_kept_as_they_came(arguments):
    message = (await response(stream(call(arguments, "python")))).message
    assert message.calls[0].arguments == arguments


async def test_an_answer_that_hits_the_output_limit_makes_no_calls():
    responded = await response(cells("a", text="So", finish_reason="length"))
    assert responded.cut_short
    assert (responded.message.text, list(responded.message.calls)) == ("So", [])


async def test_reasoning_sent_in_two_fields_is_shown_once():
    async with served(stream(delta(reasoning="Hm", reasoning_content="Hm"))) as (client, _):
        await client.ask()
    assert client.streamed(PROGRESS_KIND_REASONING) == "Hm"


@pytest.mark.parametrize("fields", [{"refusal": "No."}, {"content": [{"text": "No."}, 5]}])
async def test_refusals_and_lists_of_parts_are_text(fields):
    assert (await response(stream(delta(**fields)))).message.text == "No."


async def test_a_server_may_ignore_stream():
    calls = [{"function": {"name": "python", "arguments": code}} for code in ("{", B)]
    answer = document({"choices": [{"message": {"content": "Hi", "tool_calls": calls}}]})
    mislabelled = Raw([b"\n", b"\n", *answer.chunks], content_type="text/event-stream")
    for variant in (answer, mislabelled):
        message = (await response(variant)).message
        assert (message.text, [c.arguments for c in message.calls]) == ("Hi", ["{", B])


async def test_a_stream_needs_no_done_and_no_last_newline():
    answer = Raw([delta(content="Hi"), delta("stop").rstrip()])
    assert (await response(answer)).message.text == "Hi"


async def test_a_finished_answer_is_kept_when_the_server_then_hangs():
    answer = Raw([delta("stop", content="Hi") + DONE], then="hang")
    assert (await response(answer)).message.text == "Hi"


COUNTS = {"prompt_tokens": 100, "completion_tokens": 20}


@pytest.mark.parametrize(
    ("chunk", "expected"),
    [
        ({"usage": COUNTS | {"prompt_tokens_details": {"cached_tokens": 64}}}, (100, 20, 64, 0)),
        ({"usage": COUNTS | {"prompt_cache_hit_tokens": 64}}, (100, 20, 64, 0)),
        ({"usage": COUNTS, "timings": {"cache_n": 64}}, (100, 20, 64, 0)),
        (
            {"usage": COUNTS | {"completion_tokens_details": {"reasoning_tokens": 7}}},
            (100, 20, 0, 7),
        ),
        ({"usage": COUNTS | {"total_tokens": 150, "prompt_tokens_details": None}}, (100, 50, 0, 0)),
        ({"usage": COUNTS | {"prompt_cache_hit_tokens": 500}}, (100, 20, 100, 0)),
        ({"usage": {"prompt_tokens": 10**30, "completion_tokens": -1}}, (0, 0, 0, 0)),
        ({"usage": {"prompt_tokens": "9", "completion_tokens": float("nan")}}, (0, 0, 0, 0)),
        ({"usage": [1]}, (0, 0, 0, 0)),
    ],
)
async def test_usage_is_read_in_every_form(chunk, expected):
    answer = Raw([delta("stop"), event({"choices": [], **chunk}), event({"usage": None}), DONE])
    names = "input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"
    assert (await response(answer)).usage == Usage(**dict(zip(names, expected, strict=True)))


async def test_lone_surrogates_are_replaced_and_nul_is_kept():
    message = (await response(cells("x\udc00", text="a\ud83db\0", reasoning="\ud83d"))).message
    assert message.text == "a\ufffdb\0"
    assert json.loads(message.calls[0].arguments) == {"code": "x\ufffd"}
    assert json.loads(message.extras_json) == {"reasoning": "\ufffd"}


async def test_a_long_stream_of_tiny_deltas_is_read_whole():
    answer = stream(call("}{", "python", index=0) * 50_000)
    assert (await response(answer)).message.calls[0].arguments == "}{" * 50_000


async def test_no_listener_is_needed():
    async with served(prose("Hi")) as (client, _):
        outcome = await client.models.complete(
            client.route, Prompt(Preamble(setup_for(client.route)), [Entry(HELLO)]), None
        )
    assert outcome.model_responded.message.text == "Hi"


@seeded
@given(st.text(), st.sampled_from(["\n", "\r\n", "\r"]), st.none() | places)
def test_the_answer_does_not_depend_on_where_reads_end(text, newline, places):
    content = json.dumps(text + "é😀\u2028", ensure_ascii=False)
    lines = ["\ufeff: PROCESSING", "", "event: message", 'data:{"choices": [{"delta":']
    lines += [f'data: {{"content": {content}}}, "finish_reason": "stop"}}]}}', ""]
    body = newline.join([*lines, "data: [DONE]", "", ""]).encode()
    message, streamed = read(cut(body, range(len(body)) if places is None else places))
    assert message.text == streamed == text + "é😀\u2028"


@seeded
@given(st.text("a😀𝄞é"), places)
def test_a_surrogate_pair_may_be_split_over_deltas(text, places):
    halves = text.replace("😀", "\ud83d\ude00").replace("𝄞", "\ud834\udd1e")
    message, streamed = read(stream(*(delta(content=p) for p in cut(halves, places))).chunks)
    assert message.text == streamed == text


junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from([0, 1, "", "{", "\ud83d", "stop"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=3,
)


def shaped(*junk_keys, **keys):
    return junk | st.fixed_dictionaries({}, optional=dict.fromkeys(junk_keys, junk) | keys)


calls = shaped("id", "index", "extra_content", function=shaped("name", "arguments"))
details = shaped("text", "index", "signature", type=junk | st.just("reasoning.text"))
deltas = shaped(
    "content",
    "reasoning",
    "extra_content",
    tool_calls=junk | st.lists(calls, max_size=3),
    reasoning_details=junk | st.lists(details, max_size=3),
)
chunks = shaped("id", "model", "usage", "error", choices=shaped("index", "finish_reason"))


@seeded
@given(st.lists(chunks | deltas.map(lambda d: {"choices": [{"delta": d}]}), max_size=5))
def test_values_of_any_type_give_a_failure_or_a_message_that_can_be_sent_back(chunks):
    try:
        message, _ = read(stream(*map(event, chunks)).chunks)
    except Failure:
        assert any("error" in chunk for chunk in chunks if isinstance(chunk, dict))
        return
    assert len({c.id for c in message.calls} - {""}) == len(message.calls)
    setup = setup_for(ModelSettings(base_url="http://here", name="m"))
    returned = json.loads(request_body(Prompt(Preamble(setup), [Entry(message)])))["messages"][1]
    assert returned["content"] or returned["tool_calls"]
