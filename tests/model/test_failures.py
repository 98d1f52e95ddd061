import asyncio
import time
from email.utils import formatdate

import pytest

from tests.fakes.provider import DONE, Raw, cells, delta, error, event, prose
from tests.model.prompts import call, document, failure, outcome, response, served, stream

UNFINISHED = call('{"code": "1"}', "python", id="x")
RATE, QUOTA, AUTH = "provider_rate_limit", "provider_quota", "provider_auth"
ERROR, REJECTED, TOO_LONG = "provider_error", "provider_rejected", "context_too_long"
TOKENS = "The input token count (9) exceeds the maximum"
SPENT = {"error_code": "enforced_spend_limit_reached"}


def late(**error):
    return Raw([UNFINISHED, event({"error": error})])


@pytest.mark.parametrize(
    ("answer", "reason", "transient"),
    [
        (error(429, "Slow down", code="rate_limit_exceeded"), RATE, True),
        (document({"error": {"message": TOKENS, "status": "RESOURCE_EXHAUSTED"}}, 429), RATE, True),
        (error(402, "Wait", code="in_flight_budget_exhausted"), RATE, True),
        (error(429, "No", type="insufficient_quota"), QUOTA, False),
        (error(429, "No", code="project_spend_limit_exceeded"), QUOTA, False),
        (error(429, "No", details=SPENT), QUOTA, False),
        (error(402, "Insufficient Balance"), QUOTA, False),
        (error(401, "No"), AUTH, False),
        (error(403, "No"), AUTH, False),
        (document([{"error": {"message": "API key not valid."}}], 400), AUTH, False),
        (error(403, "This model requires moderation and your input was flagged"), REJECTED, False),
        (error(400, "No", failed_generation="insufficient_quota"), REJECTED, False),
        (error(422, "No"), REJECTED, False),
        (document({"error": "model 'x' not found"}, 404), REJECTED, False),
        *((error(status, "Oops"), ERROR, True) for status in (408, 409, 500, 502, 503, 529)),
        (error(501, "Not supported"), ERROR, False),
        (error(500, "Oops", {"x-should-retry": "false"}), ERROR, False),
        (error(400, "Oops", {"x-should-retry": "true"}), REJECTED, True),
        (Raw([b"<html>Bad gateway</html>"], 502, "text/html"), ERROR, True),
        (Raw([b'{"error": {"mess'], 503, then="cut"), ERROR, True),
        (error(400, "No", code="context_length_exceeded"), TOO_LONG, False),
        (error(400, "Your input exceeds the context window"), TOO_LONG, False),
        (document({"message": "Maximum context length is 9"}, 400), TOO_LONG, False),
        (error(400, "request exceeds the available context size", code=400), TOO_LONG, False),
        (error(400, TOKENS), TOO_LONG, False),
        (error(400, "prompt is too long"), TOO_LONG, False),
        (late(message="Oops", code="server_error"), ERROR, True),
        (late(message="Busy", code=429), RATE, True),
        (late(message="maximum context length", code=400), TOO_LONG, False),
        (document({"error": {"message": "No credit", "code": 402}}), QUOTA, False),
        (stream(event({"choices": [{"error": {"message": "Oops"}}]})), ERROR, True),
        (cells("1", finish_reason="content_filter"), REJECTED, False),
        (cells("1", finish_reason="error"), ERROR, True),
        (cells("1", finish_reason="aborted"), ERROR, True),
        (cells("1", finish_reason="insufficient_system_resource"), ERROR, True),
        (Raw([UNFINISHED]), ERROR, True),
        (Raw([UNFINISHED], then="cut"), ERROR, True),
        (Raw([UNFINISHED, DONE], then="hang"), ERROR, True),
        (Raw([UNFINISHED[:30]]), ERROR, True),
        (Raw([]), ERROR, True),
        (stream(b"data: {oops\n\n"), ERROR, True),
        (stream(b"data: " + b"[" * 100_000 + b"\n\n"), ERROR, True),
        (document({"choices": []}), ERROR, True),
    ],
)
async def test_a_failure_has_a_reason_and_is_tried_once(answer, reason, transient):
    async with served(answer) as (client, provider):
        failed = await client.ask()
    assert (failed.model_failed.reason, failed.model_failed.transient) == (reason, transient)
    assert failed.model_failed.detail.startswith(f"The model server at 127.0.0.1:{provider.port} ")
    assert "Traceback" not in failed.diagnostics.raw
    assert len(provider.requests) == 1


async def test_the_detail_is_one_line_with_the_cause_and_the_setting():
    failed = await outcome(error(404, "No model\n\x1bcalled x\ud83d."))
    assert failed.model_failed.detail.endswith(
        " has no such model or path (HTTP 404: No model called x\ufffd);"
        " check model.name and model.base_url."
    )
    assert "No model" in failed.diagnostics.raw


@pytest.mark.parametrize(
    "answer",
    [
        Raw([b"<!doctype html>\n<title>Welcome</title>"], content_type="text/html"),
        Raw([b"The server is running"], content_type="text/plain"),
        document({"status": "ok"}),
    ],
)
async def test_a_wrong_address_names_the_setting(answer):
    failed = await failure(answer)
    assert (failed.reason, failed.transient) == (REJECTED, False)
    assert "model.base_url" in failed.detail


@pytest.mark.parametrize(
    ("headers", "milliseconds"),
    [
        ({"retry-after-ms": "250", "Retry-After": "9"}, 250),
        ({"retry-after-ms": "soon", "Retry-After": "1.5"}, 1500),
        ({"Retry-After": "1e30"}, 24 * 3600 * 1000),
        *(({"Retry-After": junk}, 0) for junk in ("-1", "nan", "inf", "soon", "")),
    ],
)
async def test_the_servers_wait_is_passed_on(headers, milliseconds):
    assert (await failure(error(429, "Wait", headers))).retry_after_ms == milliseconds


async def test_the_wait_may_be_a_date():
    headers = {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}
    assert 3_400_000 < (await failure(error(429, "Wait", headers))).retry_after_ms <= 3_600_000


async def test_a_failed_answer_keeps_its_usage():
    failed = await failure(Raw([UNFINISHED, event({"usage": {"prompt_tokens": 7}})]))
    assert failed.usage.input_tokens == 7


async def paced(chunks, seconds=0.05):
    for chunk in chunks:
        yield chunk
        await asyncio.sleep(seconds)


async def never(_):
    await asyncio.Event().wait()


@pytest.mark.parametrize("filler", [b": keep-alive\n\n", b"\n", delta(content=""), call(), None])
async def test_only_real_progress_holds_off_a_stall(filler):
    answer = Raw(paced(iter(lambda: filler, None))) if filler else never
    failed = await failure(answer, stall_seconds=0.3)
    assert (failed.reason, failed.transient) == (ERROR, True)
    assert "model.stall_seconds" in failed.detail


async def test_a_slow_answer_may_take_longer_than_the_stall_limit():
    answer = Raw(paced(stream(*[delta(reasoning="."), delta(content="."), call(".")] * 25).chunks))
    assert (await response(answer, stall_seconds=3)).message.text == "." * 25


async def endless(first, repeated):
    yield first
    while True:
        yield repeated
        await asyncio.sleep(0)


MEGABYTE = "x" * 2**20


@pytest.mark.parametrize(
    ("first", "repeated", "limit"),
    [
        (b"data: ", MEGABYTE.encode(), "in one piece"),
        (b"{", MEGABYTE.encode(), "in one piece"),
        (b":\n", f"data: {MEGABYTE}\n".encode(), "in one piece"),
        (b":\n", f": {MEGABYTE}\n".encode(), "a stream of over"),
        (b":\n", delta(content=MEGABYTE), "characters"),
        (b":\n", delta(reasoning_details=[{"data": MEGABYTE}]), "characters"),
        (b":\n", call("{}", "python") * 100, "tool calls"),
    ],
    ids=["line", "document", "event", "comments", "text", "details", "calls"],
)
async def test_an_endless_answer_is_refused(first, repeated, limit):
    failed = await failure(Raw(endless(first, repeated)))
    assert (failed.reason, failed.transient) == (ERROR, False)
    assert limit in failed.detail


async def test_an_endless_error_is_cut():
    failed = await outcome(Raw(endless(b"Oops ", MEGABYTE.encode()), status=500))
    assert failed.diagnostics.raw.startswith("Oops x")
    assert failed.ByteSize() < 10_000


async def test_a_listener_that_raises_fails_only_its_request():
    async with served(prose("Hi")) as (client, _):
        client.fragments = None
        assert "AttributeError" in (await client.ask()).model_failed.detail
        client.fragments = []
        assert (await client.ask()).model_responded.message.text == "Hi"
