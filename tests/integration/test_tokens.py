"""API tokens for other services."""

import asyncio
import itertools
from contextlib import AsyncExitStack, aclosing

import pytest
from google.protobuf.message_factory import GetMessageClass

from tests.fakes.provider import DONE, Raw, delta, reply, sequence
from tests.schedules.operating import listed
from tests.stack import Gate, context_of, outcome
from wakeful import Client
from wakeful.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    RefusedError,
    UnauthenticatedError,
    UnavailableError,
)
from wakeful_gateway.servicer import SERVICE
from wakeful_gateway.tokens import guard, scope, store
from wakeful_protos.gateway.v1 import token_pb2 as api
from wakeful_protos.gateway.v1.operator_pb2 import ListInputsRequest
from wakeful_protos.gateway.v1.schedules_pb2 import CreateScheduleRequest

EVERYTHING = [*scope.ON_A_SESSION, *scope.ON_OWN_INPUT, "GetInput"]


async def create(stack, name="shop", sessions=("shop.*",), **fields):
    token = api.ApiToken(name=name, sessions=sessions, **fields)
    return (await stack.client.call("CreateToken", api.CreateTokenRequest(token=token))).secret


@pytest.fixture
async def holder(stack):
    """Makes a token, and gives a client that holds it."""
    async with AsyncExitStack() as clients:

        async def holder(*arguments, **fields):
            secret = await create(stack, *arguments, **fields)
            client = Client((await stack.client.status()).grpc_address, secret)
            client.secret = secret
            return await clients.enter_async_context(client)

        yield holder


async def refusal(stack, client, method, **body):
    """The code of the error that any method gives over HTTP, streams too."""
    async with stack.http(signed_in=False) as http:
        headers = {"Authorization": f"Bearer {client.secret}"}
        answer = await http.post(f"/api/{method}", json=body, headers=headers)
        return (await answer.json(content_type=None)).get("error", {}).get("code")


async def test_a_tokens_inputs_are_untrusted_and_shared_unless_it_says_otherwise(stack, holder):
    await stack.start()
    shop, ours = await holder(), await holder("ours", ["ours"], trusted=True)
    plain = await shop.submit("hi", session="shop.1", wait=True)
    posing = await shop.submit("hi", session="shop.1", source="discord.dm", wait=True)
    trusted = await ours.submit("hi", session="ours", wait=True)

    assert {outcome(one) for one in (plain, posing, trusted)} == {"replied"}
    assert (plain.source, plain.sender) == ("api.shop", "token:shop")
    assert "api.shop" in context_of(stack.provider.requests[0])
    sessions = [await stack.client.get_session(name) for name in ("shop.1", "ours")]
    assert [sorted(one.taint) for one in sessions] == [["api.shop", "api.shop.discord.dm"], []]
    assert not any(one.private for one in sessions)
    assert (await shop.get_input(plain.id)).id == plain.id
    async with aclosing(shop.watch("shop.1")) as items:
        assert (await anext(items)).input_admitted.input_id == plain.id

    async with stack.sql() as connection:
        stored = await connection.fetchval("SELECT string_agg(t::text, '') FROM api_tokens t")
    listed = await stack.client.call("ListTokens", api.ListTokensRequest())
    assert [token.name for token in listed.tokens] == ["ours", "shop"]
    assert not any(one in f"{stored}{listed}" for one in (shop.secret, shop.secret.encode().hex()))


async def test_every_method_is_refused_outside_the_tokens_sessions_and_methods(stack, holder):
    await stack.start()
    shop = await holder(sessions=["shop.*", "m*", "d*", "r*"], methods=EVERYTHING, trusted=True)
    usual = await holder("usual")
    private = await stack.ask("secret", session="shop.private")
    other = await stack.ask("hi", session="other", source="web")
    theirs = await usual.submit("hi", session="shop.1", wait=True)
    denied = "PERMISSION_DENIED"

    for method in SERVICE.methods:
        name, fields = method.name, GetMessageClass(method.input_type).DESCRIPTOR.fields_by_name
        if name not in EVERYTHING:
            own = {"session": "shop.1", "input_id": theirs.id}
            assert (
                await refusal(stack, usual, name, **{k: own[k] for k in own if k in fields})
                == denied
            )
            assert await refusal(stack, shop, name) == denied, name
        elif "session" in fields:
            text = {"text": "hi"} if name == "Submit" else {}
            for session in ("other", "", "main", "discord.1.operator", "repair.1"):
                assert await refusal(stack, shop, name, session=session, **text) == denied, name
            expected = "FAILED_PRECONDITION" if name == "Submit" else denied
            assert await refusal(stack, shop, name, session="shop.private", **text) == expected
        else:
            assert await refusal(stack, shop, name, input_id=other.id) == "NOT_FOUND", name
            assert await refusal(stack, shop, name, input_id=private.id) == denied, name
            expected = None if name == "GetInput" else denied
            assert await refusal(stack, shop, name, input_id=theirs.id) == expected, name

    assert await refusal(stack, usual, "ListEvents", session="shop.1") == denied
    assert await refusal(stack, shop, "ListEvents", session="shop.1") is None
    assert len(await stack.events("input_admitted", "shop.private")) == 1
    ignored = await shop.submit("psst", session="shop.1", source="ambient", wait=True)
    with pytest.raises(ForbiddenError, match="attention hook"):
        await shop.retry(ignored.id)


async def test_a_watch_ends_if_its_session_turns_out_private(stack, holder):
    await stack.start()
    shop = await holder()
    async with stack.http(signed_in=False) as http:
        headers = {"Authorization": f"Bearer {shop.secret}"}
        stream = await http.post("/api/Watch", json={"session": "shop.later"}, headers=headers)
        await stack.ask("secret", session="shop.later")
        seen = await stream.text()
    assert "PERMISSION_DENIED" in seen and "secret" not in seen
    with pytest.raises(RefusedError, match="private"):
        await shop.submit("hi", session="shop.later")


async def test_no_live_progress_passes_while_privacy_cannot_be_checked(stack, holder, monkeypatch):
    over, tries, find = asyncio.Event(), itertools.count(), guard._SharedReader.find_session

    async def thoughts():
        while not over.is_set():
            yield delta(content="secret ")
            await asyncio.sleep(0.02)
        yield delta("stop")
        yield DONE

    async def after_an_outage(reader, name):
        if next(tries) < 10:  # Each fragment leads to a try.
            raise UnavailableError("The database is unavailable.")
        return await find(reader, name)

    await stack.start(sequence(Raw(thoughts()), reply("ok")))
    shop = await holder()
    await stack.client.submit("think", session="shop.private")
    await stack.provider.wait_for_requests(1)
    monkeypatch.setattr(guard._SharedReader, "find_session", after_an_outage)
    with pytest.raises(ForbiddenError, match="private"):
        await anext(shop.watch("shop.private", after_seq=1000))
    over.set()


async def test_a_token_undoes_nothing_that_the_operator_decided(stack, holder):
    await stack.start(Gate(reply("never")))
    shop = await holder(methods=EVERYTHING)
    sent = await shop.submit("hi", session="shop.1")
    assert (await stack.client.cancel(sent.id)).detail == "The operator cancelled it."
    regretted = await shop.submit("oops", session="shop.2")
    assert (await shop.cancel(regretted.id)).detail == "Its sender cancelled it."
    # A retry asks no hook, so after its own cancel a token would also get past that.
    with pytest.raises(ForbiddenError, match="cancelled"):
        await shop.retry(sent.id, confirm=True)

    asked = CreateScheduleRequest(session="shop.1", prompt="Report.", cron="0 9 * * *")
    schedule = (await stack.client.call("CreateSchedule", asked)).schedule
    async with stack.sql() as connection:
        await connection.execute("UPDATE schedules SET next_at = '2020-01-01 09:00Z'")
    await stack.until("input_admitted", "shop.1", count=2)
    inputs = (await shop.call("ListInputs", ListInputsRequest(session="shop.1"))).inputs
    # With the next run's id taken, that run would be skipped.
    next_run = inputs[-1].request_id.replace("2020", "2100")
    assert schedule.id in next_run
    with pytest.raises(InvalidError, match="schedule"):
        await shop.submit("mine", session="shop.1", request_id=next_run)


async def test_a_session_that_the_operator_schedules_first_is_closed_to_tokens(stack, holder):
    client, shop = await stack.start(), await holder()
    asked = CreateScheduleRequest(session="shop.23", prompt=" ", cron="0 9 * * *")
    with pytest.raises(InvalidError, match="The prompt is empty"):
        await client.call("CreateSchedule", asked)
    asked.prompt = "Private words"
    await client.call("CreateSchedule", asked)
    with pytest.raises(RefusedError, match="private"):
        await shop.submit("hi", session="shop.23")
    assert await refusal(stack, shop, "ListInputs", session="shop.23") == "PERMISSION_DENIED"

    await client.delete_session("shop.23")
    await shop.submit("hi", session="shop.23")
    assert await listed(client) == []


async def test_a_revocation_ends_open_calls_and_reaches_other_gateways(stack, holder, monkeypatch):
    gate = Gate(reply("late"))
    await stack.start(gate)
    shop, elsewhere = await holder(), await holder("elsewhere", methods=["Submit", "Cancel"])
    waiting = asyncio.create_task(shop.submit("hi", session="shop.1", wait=True))
    await gate.reached.wait()
    async with aclosing(shop.watch("shop.1")) as items:
        await anext(items)
        await stack.client.call("RevokeToken", api.RevokeTokenRequest(name="shop"))
        gate.open()
        with pytest.raises(UnauthenticatedError, match="revoked"):
            async for item in items:
                assert "late" not in str(item)
    with pytest.raises(UnauthenticatedError, match="revoked"):
        await waiting

    monkeypatch.setattr(store, "MAX_AGE_SECONDS", 3600)
    async with stack.sql() as connection:  # As another gateway would.
        await connection.execute("DELETE FROM api_tokens")
    assert await elsewhere.submit("no lookup for this", session="shop.2", wait=True)
    monkeypatch.setattr(store, "MAX_AGE_SECONDS", 0)
    with pytest.raises(UnauthenticatedError, match="revoked"):
        await elsewhere.submit("hi", session="shop.2")


async def test_a_token_that_makes_no_sense_is_refused(stack):
    await stack.start(services=["gateway"])
    for fields, words in [
        ({"name": "a b"}, "letters"),
        ({"name": "ambient"}, "never addressed"),
        ({"sessions": []}, "needs 1 to 100 sessions"),
        ({"sessions": ["*"]}, "prefix"),
        ({"sessions": ["a*b"]}, "not a valid session name"),
        ({"sessions": ["main"]}, "No token reaches main"),
        ({"methods": ["Approve"]}, "cannot be given 'Approve'"),
    ]:
        with pytest.raises(InvalidError, match=words):
            await create(stack, **fields)
    await create(stack)
    with pytest.raises(ConflictError):
        await create(stack)
    with pytest.raises(NotFoundError):
        await stack.client.call("RevokeToken", api.RevokeTokenRequest(name="nobody"))


async def test_gateways_in_pods_refuse_to_make_up_the_operators_token(stack):
    with pytest.raises(RefusedError, match=r"Set gateway\.token"):
        await stack.start(settings={"cluster.manager": "kubernetes"}, services=["gateway"])
