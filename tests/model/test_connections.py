import asyncio
import os
import re
import resource
import socket
from contextlib import aclosing, asynccontextmanager

import pytest

from tests.fakes.provider import DONE, FakeProvider, Raw, delta, prose
from tests.model.prompts import Client, failure, served
from wakeful_turns.model.transport import proxy_for

BODY = delta("stop", content="Hi") + DONE
OK = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@asynccontextmanager
async def bare_server(*answers):
    """Gives these answers on each connection, then drops it at the next request."""
    heads = []

    async def serve(reader, writer):
        try:
            for answer in (*answers, b""):
                heads.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
                length = re.search(r"Content-Length: (\d+)", head)
                await reader.readexactly(int(length[1]) if length else 0)
                writer.write(answer)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", heads


async def test_a_server_that_is_down_is_unreachable():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        async with aclosing(Client(f"http://{address}/v1")) as client:
            failed = (await client.ask()).model_failed
    assert (failed.reason, failed.transient) == ("provider_unreachable", True)
    assert address in failed.detail and "model.base_url" in failed.detail


async def test_https_to_a_plain_server_is_not_tried_again():
    async with (
        FakeProvider(lambda _: prose("Hi")) as provider,
        aclosing(Client(provider.base_url.replace("http", "https"))) as client,
    ):
        failed = (await client.ask()).model_failed
    assert (failed.reason, failed.transient) == ("provider_unreachable", False)
    assert "TLS" in failed.detail


async def test_a_stale_connection_is_replaced_unnoticed():
    async with bare_server(OK) as (address, heads), aclosing(Client(f"http://{address}")) as client:
        texts = [(await client.ask()).model_responded.message.text for _ in range(2)]
    assert (texts, len(heads)) == (["Hi", "Hi"], 3)


async def test_a_new_connection_that_is_dropped_is_one_failed_try():
    async with bare_server() as (address, heads), aclosing(Client(f"http://{address}")) as client:
        failed = (await client.ask()).model_failed
    assert (failed.reason, failed.transient, len(heads)) == ("provider_unreachable", True, 1)


async def test_a_redirect_is_not_followed():
    async with FakeProvider(lambda _: prose("Hi")) as elsewhere:
        location = f"{elsewhere.base_url}/chat/completions"
        failed = await failure(Raw([], 307, headers={"Location": location}))
    assert (failed.reason, elsewhere.requests) == ("provider_rejected", [])
    assert location in failed.detail and "model.base_url" in failed.detail


async def test_a_request_goes_through_the_proxy_in_the_environment(monkeypatch):
    async with bare_server(OK) as (address, heads):
        monkeypatch.setenv("HTTP_PROXY", address)
        async with aclosing(Client("http://model.invalid/v1")) as client:
            assert (await client.ask()).model_responded.message.text == "Hi"
    assert heads[0].startswith("POST http://model.invalid/v1/chat/completions ")


async def test_a_tunnel_does_not_see_the_key_and_its_password_is_not_shown(monkeypatch):
    async with bare_server(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n") as (address, heads):
        monkeypatch.setenv("https_proxy", f"http://me:hunter2@{address}")
        async with aclosing(Client("https://model.invalid", api_key="sk-canary-1")) as client:
            failed = await client.ask()
    assert "Proxy-Authorization: Basic" in heads[0] and "canary" not in heads[0]
    assert "the proxy answered HTTP 407" in failed.model_failed.detail
    assert "hunter2" not in str(failed)


def test_loopback_and_listed_hosts_skip_the_proxy(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "http://proxy.invalid")
    monkeypatch.setenv("NO_PROXY", ".inside.invalid")
    assert proxy_for("https://outside.invalid") == "http://proxy.invalid"
    for host in ("model.inside.invalid:8000", "localhost:11434", "127.0.0.1", "[::1]:8080"):
        assert proxy_for(f"http://{host}/v1") is None


async def test_cancelling_a_request_drops_its_connection():
    dropped = asyncio.Event()

    async def wait(_):
        try:
            await asyncio.Event().wait()
        finally:
            dropped.set()

    async with served(wait) as (client, provider):
        asking = asyncio.create_task(client.ask())
        await provider.wait_for_requests(1)
        asking.cancel()
        with pytest.raises(asyncio.CancelledError):
            await asking
        await dropped.wait()


@pytest.fixture
def many_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


async def test_a_thousand_requests_are_open_at_once(many_files):
    everyone = asyncio.Barrier(1000)

    async def together(_):
        await everyone.wait()
        return prose("Hi")

    async with served(together) as (client, _):
        events = await asyncio.gather(*(client.ask() for _ in range(everyone.parties)))
    assert {event.model_responded.message.text for event in events} == {"Hi"}
