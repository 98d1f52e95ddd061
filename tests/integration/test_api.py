"""The public API, over HTTP and over plain gRPC."""

import json
import socket

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from wakeful import Client
from wakeful.errors import UnauthenticatedError, UnavailableError
from wakeful.limits import MAX_TEXT_BYTES
from wakeful_gateway import service as gateway
from wakeful_gateway.servicer import SERVICE
from wakeful_protos.gateway.v1.operator_pb2 import ListInputsRequest, ListSessionsRequest


async def test_http_gives_the_documented_json(stack):
    await stack.start()
    async with stack.http() as http:
        body = {"session": "web", "request_id": "r1", "text": "lone \ud83d nul \0", "wait": True}
        found = (await (await http.post("/api/Submit", json=body)).json())["input"]
        again = await http.post("/api/GetInput", json={"input_id": found["id"]})
        assert await again.json() == {"input": found}
        listed = await (await http.post("/api/ListInputs", json={"session": "web"})).json()
        assert (listed["inputs"], listed["next_page_token"]) == ([found], "")
        async with http.post("/api/Watch", json={"session": "web", "after_seq": 6}) as stream:
            event = json.loads(await stream.content.readline())["event"]
    assert found["state"] == "INPUT_STATE_REPLIED"
    assert (found["text"], found["reason"], found["retryable"]) == ("lone \ufffd nul \0", "", False)
    assert [speech["text"] for speech in found["speech"]] == ["hello"]
    assert (event["seq"], event["spoke"]["text"]) == (7, "hello")


BAD_REQUESTS = [
    ("Submit", b'{"text": " \\n"}', 400, "empty"),
    ("Submit", b'{"text": "%s"}' % (b"x" * (MAX_TEXT_BYTES + 1)), 400, "1 MiB"),
    ("Submit", b"x" * (37 << 20), 400, "1 MiB"),
    ("Submit", b'{"text": "hi", "session": "../up"}', 400, "session name"),
    ("Submit", b'{"text": "hi", "source": "a b"}', 400, "source"),
    ("Submit", b'{"text": "hi", "request_id": "a\\u0000"}', 400, "request id"),
    ("Submit", b'{"text": "hi"', 400, "not valid JSON"),
    ("Submit", b"\xff\xfe\xfd", 400, "not valid JSON"),
    ("Submit", b"[" * 100_000, 400, "not valid JSON"),
    ("Submit", b'["hi"]', 400, "JSON object"),
    ("Submit", b'{"txet": "hi"}', 400, "txet"),
    ("Submit", b'{"text": 5}', 400, "text"),
    ("ListSessions", b'{"page_token": "next"}', 400, "page token"),
    ("GetInput", b'{"input_id": "missing"}', 404, "no input"),
    ("StopSession", b'{"session": "missing"}', 404, "no session"),
    ("Sumbit", b"{}", 404, "Submit"),
]


async def test_bad_requests_get_one_line_that_names_the_cause_and_store_nothing(stack):
    await stack.start()
    async with stack.http() as http:
        for method, body, status, cause in BAD_REQUESTS:
            response = await http.post(f"/api/{method}", data=bytearray(body))
            message = (await response.json())["error"]["message"]
            assert (response.status, cause in message, "\n" in message) == (status, True, False)
    assert [session async for session in stack.client.sessions()] == []


async def test_every_method_needs_the_token(stack):
    address = (await (await stack.start()).status()).grpc_address
    async with stack.http(signed_in=False) as http, grpc.aio.insecure_channel(address) as channel:
        for method in SERVICE.methods:
            for headers in ({}, {"authorization": "Bearer wrong"}):
                assert (await http.post(f"/api/{method.name}", headers=headers)).status == 401
                call = channel.unary_stream(f"/{SERVICE.full_name}/{method.name}")
                code = await call(b"", metadata=tuple(headers.items()), timeout=30).code()
                assert code == grpc.StatusCode.UNAUTHENTICATED
        assert (await http.get("/healthz")).status == 200
    async with Client(address, "wrong") as stranger:
        with pytest.raises(UnauthenticatedError, match="token is wrong"):
            await stranger.status()


async def test_health_and_reflection_answer(stack):
    address = (await (await stack.start()).status()).grpc_address
    async with grpc.aio.insecure_channel(address) as channel:
        for name in ("", SERVICE.full_name):
            check = health_pb2.HealthCheckRequest(service=name)
            answer = await health_pb2_grpc.HealthStub(channel).Check(check, timeout=30)
            assert answer.status == health_pb2.HealthCheckResponse.SERVING
        ask = reflection_pb2.ServerReflectionRequest(file_containing_symbol=SERVICE.full_name)
        stub = reflection_pb2_grpc.ServerReflectionStub(channel)
        (answer,) = [reply async for reply in stub.ServerReflectionInfo([ask], timeout=30)]
    assert b"Submit" in answer.file_descriptor_response.file_descriptor_proto[0]


async def paged(client, method, request, field):
    pages = []
    while not pages or request.page_token:
        page = await client.call(method, request)
        pages.append(list(getattr(page, field)))
        request.page_token = page.next_page_token
    return pages


async def test_pages_cover_everything_once_in_either_direction(stack):
    client = await stack.start(services=["admission", "gateway"])
    ids = [(await client.submit(f"message {number}")).id for number in range(6)]
    for newest_first in (False, True):
        request = ListInputsRequest(page_size=3, newest_first=newest_first)
        pages = await paged(client, "ListInputs", request, "inputs")
        ordered = ids[::-1] if newest_first else ids
        assert [[found.id for found in page] for page in pages] == [ordered[:3], ordered[3:]]
    for name in "abcd":
        await client.submit("hi", session=name)
    pages = await paged(client, "ListSessions", ListSessionsRequest(page_size=2), "sessions")
    assert [session.name for page in pages for session in page] == [*"dcba", "main"]


async def test_large_messages_make_pages_shorter(stack):
    client = await stack.start(services=["admission", "gateway"])
    for _ in range(5):
        await client.submit("x" * MAX_TEXT_BYTES)
    assert [
        len(page) for page in await paged(client, "ListInputs", ListInputsRequest(), "inputs")
    ] == [1] * 5
    assert len(await stack.events()) == 5


async def test_a_service_that_is_down_is_named(stack):
    client = await stack.start()
    found = await stack.ask("hi")
    assert list((await client.status()).faults) == []
    await stack.stop("admission")
    assert "admission service is not running" in (await client.status()).faults[0]
    with pytest.raises(UnavailableError, match="admission service"):
        await client.cancel(found.id)


async def test_a_kept_port_that_was_taken_meanwhile_gives_way_to_another(stack):
    await stack.start(services=["admission"])
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        taken = squatter.getsockname()[1]
        settings = stack.settings.keeping_ports({"http_port": taken, "grpc_port": taken})
        async with gateway.running(settings), Client.local(settings) as client:
            status = await client.status()
    assert not status.http_url.endswith(f":{taken}")
    assert not status.grpc_address.endswith(f":{taken}")
