"""Whole turns through each API, and through fallback, repair and summary routes."""

import io
import json
from contextlib import AsyncExitStack
from itertools import count

import pytest
from PIL import Image

from tests.fakes import messages
from tests.fakes.messages import FakeMessages
from tests.fakes.provider import FakeProvider, cells, error, prose, reply, sequence
from tests.fakes.responses import FakeResponses
from tests.processes import Installation
from tests.stack import Gate, outcome, said
from wakeful.errors import InvalidError
from wakeful.rpc.replicas import replicas_of
from wakeful.settings import Settings
from wakeful_protos.admission.v1.admission_pb2 import AdmitOwnRequest
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1.file_pb2 import Upload
from wakeful_turns.loop import retries

MODELS = {"chat": "deepseek-flash", "messages": "claude-sonnet-5-6", "responses": "gpt-5.6"}
SUMMARIZE = {"context.strategy": "summarize"}


@pytest.fixture
async def serve():
    """Starts fakes, each with a key of its own. None may have rejected anything by the end."""
    started = []

    async def start(fake, script, **options):
        options |= {"dialect": "deepseek"} if fake is FakeProvider else {}
        key = f"sk-secret-number-{len(started)}"
        started.append(await servers.enter_async_context(fake(script, key, **options)))
        return started[-1]

    async with AsyncExitStack() as servers:
        yield start
    assert [problem for server in started for problem in server.rejected] == []


def route(server, **more):
    return server.route(MODELS[server.api], **more)


def main(server, **more):
    return {f"model.{key}": value for key, value in route(server, **more).items()}


def picture():
    Image.new("RGB", (8, 8)).save(data := io.BytesIO(), "PNG")
    return [Upload(name="dot.png", data=data.getvalue())]


def worker():
    """Thinks, runs two cells and replies. A request with no tools is for a summary."""
    steps = count()

    def script(request):
        if "tools" not in request:
            return prose("What has happened so far.", reasoning="Briefly.")
        step = next(steps)
        if step % 2:
            return reply("Done.", reasoning=f"Thought {step}.")
        return cells("print('x' * 1500)", "pass", text="Working.", reasoning=f"Thought {step}.")

    return script


async def rebuilt(stack, session="main"):
    receipts = await stack.events("model_requested", session)
    asks = [api.GetModelRequestRequest(session=session, seq=event.seq) for event in receipts]
    return [json.loads((await stack.client.call("GetModelRequest", ask)).body) for ask in asks]


@pytest.mark.parametrize("fake", [FakeMessages, FakeResponses])
async def test_a_long_session_with_an_image_a_cancel_and_compactions(stack, serve, fake):
    server = await serve(fake, sequence(Gate(None), worker()))
    client = await stack.start(settings=main(server, context_tokens=6000) | SUMMARIZE)
    dropped = await client.submit("Never mind.")
    await server.wait_for_requests(1)
    await client.cancel(dropped.id)
    assert said(await stack.ask("Look.", files=picture())) == ["Done."]
    assert "image" in json.dumps(
        server.requests[-1].get("messages") or server.requests[-1]["input"]
    )
    assert "Thought 0." in json.dumps(server.requests[-1])
    for _ in range(8):
        assert said(await stack.ask("Again.")) == ["Done."]

    assert sum("tools" not in request for request in server.requests) >= 2
    assert await stack.events("model_failed") == []
    assert await rebuilt(stack) == server.requests
    usage = (await stack.events("model_responded"))[1].model_responded.usage
    assert usage.cost_micro_usd > 0
    if fake is FakeMessages:
        assert usage.cached_tokens > usage.cache_write_tokens > 0

    # As when the key is now another account's.
    server.secret = "second"
    assert said(await stack.ask("Once more.")) == ["Done."]
    assert len(server.rejected) == 1 and server.rejected.pop()


async def test_a_session_changes_between_any_two_apis(stack, serve):
    a, b, c = [await serve(fake, worker()) for fake in (FakeProvider, FakeMessages, FakeResponses)]
    await stack.start(settings=main(a))
    assert said(await stack.ask("Look.", files=picture())) == ["Done."]
    for server in (b, c, a, c, b, a):
        await stack.restart_turns(main(server))
        assert said(await stack.ask("Again.")) == ["Done."]
    assert [len(server.requests) for server in (a, b, c)] == [6, 4, 4]
    assert json.dumps(a.requests[-1]).count("Working.") == 7


async def test_fallbacks_take_over_in_order_and_a_turn_stays_on_the_one_that_works(stack, serve):
    first = await serve(FakeProvider, lambda request: error(429, "Slow down"))
    second = await serve(FakeMessages, lambda request: messages.error(529, "", "Overloaded"))
    third = await serve(FakeProvider, worker(), vision=False)
    fallbacks = [route(second), third.route("deepseek-v4-pro", vision=False)]
    await stack.start(settings=main(first) | {"model.fallbacks": json.dumps(fallbacks)})
    found = await stack.ask("Look.", files=picture())
    assert (said(found), found.detail) == (["Done."], "")
    assert await rebuilt(stack) == [*first.requests, *second.requests, *third.requests]
    assert [len(server.requests) for server in (first, second, third)] == [1, 1, 2]
    assert "cannot be shown the images" in json.dumps(third.requests[0])

    first.script = lambda request: reply("Back.")
    assert said(await stack.ask("Again.")) == ["Back."]
    spend = (await stack.client.call("GetSpend", api.GetSpendRequest())).spend
    failed = {model.name: model.failed for model in spend.models}
    assert failed == {"deepseek-flash": 1, "claude-sonnet-5-6": 1, "deepseek-v4-pro": 0}


async def test_when_all_routes_fail_the_input_shows_every_cause(stack, serve, monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_DELAY_MS", 1)
    first = await serve(FakeProvider, lambda request: error(503, "Down for repairs"))
    second = await serve(FakeResponses, lambda request: error(401, f"Not {second.api_key}"))
    third = await serve(FakeMessages, lambda request: error(500, f"Bad: {second.api_key}"))
    fallbacks = json.dumps([route(second), route(third)])
    await stack.start(settings=main(first, tries=3) | {"model.fallbacks": fallbacks})
    found = await stack.ask("Hello.")
    assert outcome(found) == "failed(provider_error)" and found.retryable
    for cause in ("Down for repairs", "check model.fallbacks.0.api_key", "Bad: [redacted]"):
        assert cause in found.detail
    assert [len(server.requests) for server in (first, second, third)] == [3, 1, 3]
    assert "sk-secret" not in f"{await stack.events()} {await stack.client.status()}"
    assert "model.fallbacks" in stack.settings.secret_keys()


async def test_summaries_and_repairs_have_routes_of_their_own(stack, serve):
    server, cheap = await serve(FakeProvider, worker()), await serve(FakeMessages, worker())
    others = {"model.summary": json.dumps(route(cheap)), "model.repair.name": "deepseek-v4-pro"}
    await stack.start(settings=main(server, context_tokens=5000) | others | SUMMARIZE)
    while not cheap.requests:
        assert said(await stack.ask("Again.")) == ["Done."]
    assert all("tools" in request for request in server.requests)
    assert "What has happened so far." in json.dumps(server.requests[-1])
    assert [request for request in await rebuilt(stack) if "system" in request] == cheap.requests

    repair = AdmitOwnRequest(session="repair.1", request_id="1", text="Mend it.", source="repair")
    async with replicas_of(stack.settings, "admission") as admission:
        admitted = await admission.call("AdmitOwn", repair)
    assert said(await stack.client.get_input(admitted.input_id, wait=True)) == ["Done."]
    assert [request["model"] for request in server.requests[-3:]] == [
        MODELS["chat"],
        *["deepseek-v4-pro"] * 2,
    ]
    spend = (await stack.client.call("GetSpend", api.GetSpendRequest())).spend
    assert {one.name for one in spend.purposes} == {"operator", "summary", "repair"}


async def test_doctor_tests_every_route(tmp_path, serve):
    server = await serve(FakeProvider, lambda request: cells("pass", text="Hi."))
    fallbacks = json.dumps([route(server, api_key="sk-the-wrong-key")])
    others = {"model.repair.name": "deepseek-a", "model.summary.name": "deepseek-b"}
    settings = main(server) | others | {"model.fallbacks": fallbacks}
    async with Installation(tmp_path, settings) as wakeful:
        printed = " ".join((await wakeful.run("doctor")).out.split())
    assert "check model.fallbacks.0.api_key" in printed and "sk-" not in printed
    assert f"model.repair, deepseek-a at {server.base_url}, called the tool" in printed
    assert f"model.summary, deepseek-b at {server.base_url}, answered" in printed


def test_a_key_is_lent_to_no_other_server_and_a_bad_route_is_named(stack):
    stack.home.create()
    config = '[model]\napi_key = "sk-main-secret"\n[[model.fallbacks]]\nname = "a"\n'
    stack.home.config.write_text(config + '[[model.fallbacks]]\nname = "b"\nbase_url = "http://b"')
    stack.home.config.chmod(0o600)
    same, other = Settings.load(stack.home).model.others()
    assert (same.api_key.get_secret_value(), same.base_url) == (
        "sk-main-secret",
        stack.provider.base_url,
    )
    assert not other.api_key

    stack.home.config.write_text(config + 'api = "grpc"')
    with pytest.raises(InvalidError, match=r"model\.fallbacks\.0\.api is wrong"):
        Settings.load(stack.home)


@pytest.mark.parametrize("fake", [FakeMessages, FakeResponses])
async def test_the_limit_on_an_answer_falls_as_a_cap_is_used_up(stack, serve, fake):
    server = await serve(fake, worker())
    await stack.start(None, main(server) | {"spend.daily_tokens": 18_000})
    while outcome(found := await stack.ask("go")) == "replied":
        pass
    assert outcome(found) == "held(spend_budget)"
    limits = [one.get("max_tokens") or one["max_output_tokens"] for one in server.requests]
    assert limits == sorted(limits, reverse=True) and limits[0] == 16_000 > 4000 >= limits[-1]
