"""One-time links, cookies, Origin and Host."""

import asyncio
from dataclasses import dataclass

import aiohttp
import pytest
from playwright.async_api import expect

from tests.console.browsing import Console, shows_state, sign_in_link
from tests.ports import free_port
from tests.processes import Installation


@dataclass
class Visitor:
    """Speaks HTTP as the console's page does."""

    http: aiohttp.ClientSession
    url: str

    async def sign_in(self, link, **headers):
        headers = {"Origin": self.url, "Wakeful-Code": link.partition("#code=")[2], **headers}
        async with self.http.post(f"{self.url}/sign-in", headers=headers) as response:
            if response.ok:
                (self.cookie,) = response.cookies.values()
                self.key = (await response.json())["key"]
            return response.status

    async def call(self, **changes):
        cookie = f"{self.cookie.key}={self.cookie.value}"
        headers = {"Origin": self.url, "Cookie": cookie, "Wakeful-Key": self.key, **changes}
        headers = {name: value for name, value in headers.items() if value is not None}
        async with self.http.post(f"{self.url}/api/ListSessions", headers=headers) as response:
            return response.status

    async def get(self, path, **headers):
        async with self.http.get(self.url + path, headers=headers) as response:
            return response


@pytest.fixture
async def visitor(stack):
    port = free_port()
    stack.configure({"gateway.http_port": port})
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        yield Visitor(http, f"http://127.0.0.1:{port}")


async def new_link(stack, settings=None):
    return await sign_in_link(await stack.start(settings=settings, services=["gateway"]))


async def restart_gateway(stack, settings=None):
    await stack.stop("gateway")
    await stack.start(settings=settings, services=["gateway"])


async def test_a_link_works_once_and_fetching_it_does_not_use_it(stack, visitor):
    link = await new_link(stack)
    assert (await visitor.get(link.removeprefix(visitor.url))).status == 200
    statuses = await asyncio.gather(*(visitor.sign_in(link) for _ in range(8)))
    assert sorted(statuses) == [200] + [401] * 7
    assert visitor.cookie["httponly"]
    assert visitor.cookie["samesite"] == "Strict"
    assert await visitor.call() == 200


async def test_a_restart_keeps_the_cookie_and_does_not_renew_the_link(stack, visitor):
    link = await new_link(stack)
    await visitor.sign_in(link)
    await restart_gateway(stack)
    assert await visitor.call() == 200
    assert await visitor.sign_in(link) == 401


async def test_links_and_cookies_expire(stack, visitor):
    await visitor.sign_in(await new_link(stack))
    link = await sign_in_link(stack.client)
    async with stack.sql() as sql:
        await sql.execute("UPDATE sign_in_codes SET expires_at = expires_at - interval '15 min'")
        await sql.execute("UPDATE browsers SET expires_at = expires_at - interval '90 days'")
    assert await visitor.call() == 401
    assert await visitor.sign_in(link) == 401


async def test_a_new_token_ends_links_and_cookies(stack, visitor):
    await visitor.sign_in(await new_link(stack))
    link = await sign_in_link(stack.client)
    await restart_gateway(stack, {"gateway.token": "another-token"})
    assert await visitor.call() == 401
    assert await visitor.sign_in(link) == 401


async def test_a_call_needs_the_cookie_the_key_and_the_consoles_origin(stack, visitor):
    link = await new_link(stack)
    assert await visitor.sign_in(link, Origin="http://other.example") == 403
    assert await visitor.sign_in(link) == 200
    for missing in ("Cookie", "Wakeful-Key", "Origin"):
        assert await visitor.call(**{missing: None}) == 401
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert await visitor.call(Origin=origin) == 403


async def test_a_strangers_name_for_this_machine_gets_no_console(stack, visitor):
    await visitor.sign_in(await new_link(stack))
    rebound = {"Host": "other.example", "Origin": "http://other.example"}
    assert await visitor.call(**rebound) == 403
    assert await visitor.sign_in(await sign_in_link(stack.client), **rebound) == 403
    for host, status in (("other.example", 403), ("[", 403), ("localhost:1", 200), ("[::1]", 200)):
        assert (await visitor.get("/", Host=host)).status == status

    assert (await visitor.get("/healthz", **rebound)).status == 200
    assert await visitor.call(Authorization=f"Bearer {stack.settings.token}", **rebound) == 200


async def test_the_public_url_allows_a_proxy(stack, visitor):
    link = await new_link(stack, {"gateway.public_url": "https://agent.example/wakeful"})
    assert link.startswith("https://agent.example/wakeful/#code=")
    proxied = {"Host": "agent.example", "Origin": "https://agent.example"}
    assert await visitor.sign_in(link, **proxied) == 200
    assert visitor.cookie["secure"]
    assert await visitor.call(**proxied) == 200
    assert await visitor.call(Origin="https://agent.example") == 200


async def test_the_page_forbids_all_but_its_own_files(stack, visitor):
    await new_link(stack)
    policy = (await visitor.get("/")).headers["Content-Security-Policy"]
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
    assert rules["default-src"] == rules["frame-ancestors"] == "'none'"
    assert rules.pop("img-src") == "'self' blob:"
    assert {rules[name] for name in rules if name.endswith("-src")} == {"'none'", "'self'"}


async def test_signing_out_ends_every_tab_and_a_link_signs_them_in_again(
    stack, open_console, browser
):
    console = await open_console()
    other = await Console.open(browser, console.url)
    assert "code" not in console.page.url
    assert await console.page.evaluate("document.cookie") == ""

    await console.button("Sign out").click()
    for tab in (console, other):
        await expect(tab.page.get_by_text("wakeful open")).to_be_visible()
    async with stack.sql() as sql:
        assert await sql.fetchval("SELECT count(*) FROM browsers") == 0

    await console.page.goto(f"{console.url}#code=made-up")
    await expect(console.page.get_by_role("alert")).to_contain_text("expired or has been used")
    await console.page.goto(await sign_in_link(stack.client))
    for tab in (console, other):
        await expect(tab.box).to_be_visible()


async def test_two_homes_on_one_host_stay_signed_in(stack, open_console, browser, tmp_path):
    first = await open_console()
    settings = {"gateway.http_port": 0, "database.url": ""}
    async with Installation(tmp_path / "second", settings) as second:
        await second.up()
        async with second.client() as client:
            other = await Console.open(browser, await sign_in_link(client))
        await shows_state(await first.send("To the first"), "Replied")
        await shows_state(await other.send("To the second"), "Replied")
