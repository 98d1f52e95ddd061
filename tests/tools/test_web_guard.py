"""Where a request may go, and what may come back with it."""

import asyncio
import json
from ipaddress import ip_address

import pytest
import trustme
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fakes.web import Caller, serving
from wakeful.sections.tools import WebSettings
from wakeful_turns.tools.declaring import Scope, ToolError
from wakeful_turns.tools.web.addresses import Guard, is_public, literal_address
from wakeful_turns.tools.web.credentials import Credentials
from wakeful_turns.tools.web.linking import unreflected

TOKEN = "tok/en+0123456789"
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json"}

NOT_PUBLIC = """
    0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.0.8 192.168.1.1 198.18.0.1
    224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%1 fec0::1 fd00::1 ff0e::1 ::10.0.0.1
    ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1
    2130706433 0x7f.1 017700000001 127.1 10.0.0.1. 0
"""


@pytest.fixture
def caller(site, tmp_path):
    return Caller(tmp_path, allow_hosts=["a.test", "b.test"], credentials={"a.test": HEADERS})


async def echo(request):
    sent = request.headers.get("Authorization", "")
    body = json.dumps([sent, sent.removeprefix("Bearer "), request.headers["Accept"]])
    status = int(request.query.get("status", 200))
    return web.Response(text=body.replace("/en", "\\/en"), status=status, headers={"Seen": sent})


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_known_in_any_spelling(host):
    assert not is_public(literal_address(host))


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800::1", "64:ff9b::93.184.215.14"])
def test_a_public_address_is_public(address):
    assert is_public(ip_address(address))


async def test_one_private_address_among_public_ones_refuses_the_name(tmp_path):
    async def resolve(host):
        return ["93.184.215.14", *(["127.0.0.1"] if host == "mixed.test" else [])]

    guard, scope = Guard([], resolve), Scope(True, tmp_path)
    assert await guard.addresses(scope, "http://plain.test/") == [ip_address("93.184.215.14")]
    with pytest.raises(ToolError, match="not a public address"):
        await guard.addresses(scope, "http://mixed.test/")


@pytest.mark.parametrize("tool", ["web.fetch", "web.download", "git.clone"])
async def test_a_plan_looks_up_no_name_and_refuses_a_literal_at_once(site, caller, tool):
    url = f"https://unlisted.test:{site.port}/x"
    await caller.plan(tool, url=url)
    for host in ("127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"):
        with pytest.raises(ToolError, match=r"web\.allow_hosts"):
            await caller.plan(tool, url=url.replace("unlisted.test", host))
    assert not caller.looked_up
    with pytest.raises(ToolError, match="not a public address"):
        await caller.call(tool, url=url)


async def test_a_listed_private_host_is_for_private_sessions_only(site, caller):
    site.page("/", "ok", "text/plain")
    assert await caller.fetch(site.url("/", "a.test")) == "ok"
    assert caller.looked_up == ["a.test"]
    caller.private = False
    with pytest.raises(ToolError, match="shared session"):
        await caller.fetch(site.url("/", "a.test"))
    assert len(site.requests) == 1


@pytest.mark.parametrize("host", ["127.0.0.1", "unlisted.test"])
async def test_a_redirect_is_guarded_too(site, caller, host):
    site.redirect("/", site.url("/inner", host))
    with pytest.raises(ToolError, match="not a public address"):
        await caller.fetch(site.url("/", "a.test"))
    assert len(site.requests) == 1


async def test_proxy_variables_are_ignored(site, caller, monkeypatch):
    site.page("/", "ok", "text/plain")
    async with serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url())
        assert await caller.fetch(site.url("/", "a.test")) == "ok"
    assert not proxy.requests


async def test_a_certificate_must_be_trusted_and_for_the_name(caller, tmp_path, monkeypatch):
    authority = trustme.CA()
    async with serving(authority.issue_cert("a.test")) as site:
        site.page("/", "ok", "text/plain")
        with pytest.raises(ToolError, match="certificate"):
            await caller.fetch(site.url("/", "a.test"))
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert await caller.fetch(site.url("/", "a.test")) == "ok"
        with pytest.raises(ToolError, match="certificate"):
            await caller.fetch(site.url("/", "b.test"))


@pytest.mark.parametrize("tool", ["web.fetch", "web.download"])
async def test_a_confined_call_follows_no_redirect_to_an_unlisted_host(site, caller, tool):
    caller.confined = True
    site.redirect("/", site.url("/next", "b.test"))
    site.redirect("/next", site.url("/?data=1", "unlisted.test"))
    with pytest.raises(ToolError, match=r"redirects to http://unlisted\.test:\d+/\?data=1"):
        await caller.call(tool, url=site.url("/", "a.test"))
    assert caller.looked_up == ["a.test", "b.test"]


async def test_a_confined_call_vouches_for_no_link_that_it_put_there(site, caller):
    site.page("/", "http://out.test/secret and http://docs.test/guide", "text/plain")
    url = site.url("/?q=secret", "a.test")
    assert len((await caller.call("web.fetch", url=url)).links) == 2
    caller.confined = True
    assert (await caller.call("web.fetch", url=url)).links == ["http://docs.test/guide"]


@pytest.mark.parametrize(
    ("request_target", "link", "kept"),
    [
        ("/?u=http%253A%252F%252FOUT%252Etest/x", "http://out.test/x", False),
        ("/out.test/x", "http://out.test/x", False),
        ("/?u=b%C3%BCcher.test", "http://xn--bcher-kva.test/", False),
        ("/?q=my+secret", "http://out.test/?text=My%20Secret", False),
        ("/?q=my+secret", "http://out.test/tags/my-secret", False),
        ("/?q=secret", "http://secret.out.test/", False),
        ("/?secret", "http://listed.test/?q=secret", False),
        ("/find/secret", "http://out.test/share?u=http%3A%2F%2Fa.test%2Ffind%2Fsecret", False),
        ("/?q=secret", "http://listed.test/secret", True),
        ("/?q=secret&page=2", "http://out.test/2024/story?id=2", True),
    ],
)
def test_a_reflection_of_the_request_is_recognized(request_target, link, kept):
    found = unreflected([link], f"http://a.test{request_target}", lambda url: "listed" in url)
    assert found == ([link] if kept else [])


async def test_a_credential_stays_with_its_host_and_redirect_hosts_taint(site, caller):
    site.redirect("/1", "/2")
    site.redirect("/2", site.url("/3", "b.test"))
    site.redirect("/3", site.url("/4", "a.test"))
    site.page("/4", "ok", "text/plain")
    done = await caller.call("web.fetch", url=site.url("/1", "a.test"))
    sent = [request.headers.get("Authorization") for request in site.requests]
    assert sent == [f"Bearer {TOKEN}", f"Bearer {TOKEN}", None, None]
    assert done.taint == ["web:b.test"]


@pytest.mark.parametrize(
    ("private", "url", "added"),
    [
        (True, "https://a.test/", True),
        (False, "https://a.test/", False),
        (True, "http://a.test/", False),
        (True, "https://a.test.out.test/", False),
    ],
)
def test_a_credential_needs_a_private_session_and_https(tmp_path, private, url, added):
    credentials = Credentials(WebSettings(credentials={"a.test": HEADERS}))
    assert credentials.headers(Scope(private, tmp_path), [url]) == (HEADERS if added else {})


async def test_an_echoed_credential_is_removed_everywhere(site, caller):
    site.on("/", echo)
    site.page("/page", "<p>" + "".join(f"&#{ord(letter)};" for letter in TOKEN))
    url = site.url("/", "a.test")
    clean = '["[redacted]", "[redacted]", "application/json"]'
    assert await caller.fetch(url) == clean
    assert await caller.fetch(f"{url}page") == "[redacted]\n"
    assert "Seen: [redacted]" in await caller.fetch(url, method="HEAD")
    await caller.call("web.download", url=url, path="saved")
    assert (caller.workspace / "saved").read_text() == clean
    with pytest.raises(ToolError) as raised:
        await caller.fetch(f"{url}?status=401")
    assert str(raised.value).endswith(clean)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from([TOKEN, TOKEN[:9], "x", " "])), st.integers(1, 40))
def test_a_credential_is_removed_however_the_stream_is_cut(parts, size):
    credentials = Credentials(WebSettings(credentials={"a.test": HEADERS}))
    data = "".join(parts).encode()

    async def chunks():
        for start in range(0, len(data), size):
            yield data[start : start + size]

    async def joined():
        return b"".join([chunk async for chunk in credentials.redact_stream(chunks())])

    assert asyncio.run(joined()) == data.replace(TOKEN.encode(), b"[redacted]")
