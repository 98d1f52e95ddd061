import gzip
import json
from dataclasses import replace

import pytest
from aiohttp import web

from tests.fakes.web import Caller
from tests.library.test_attachments import pdf
from wakeful_turns.tools.declaring import OutcomeUnknownError, ToolError
from wakeful_turns.tools.web import programs

MIB = 1 << 20


@pytest.fixture
def caller(site, tmp_path):
    return Caller(tmp_path, allow_hosts=[site.host])


async def test_a_page_is_markdown_with_absolute_links(site, caller):
    url = site.page(
        "/docs/a",
        "<style>p{}</style><script>secret()</script><nav><a href='/'>Home</a></nav><h1>Café</h1>"
        "<form><a href='b?x=1&amp;y=2#top'>b</a>,<a href='//other.test/W_(x)'>w</a></form>"
        "<p>Also https://third.test/plain here.",
    )
    done = await caller.call("web.fetch", url=url)
    assert "# Café" in done.value
    assert "secret" not in done.value
    assert "[w](http://other.test/W_(x))" in done.value
    assert done.links == [
        site.url("/"),
        site.url("/docs/b?x=1&y=2"),
        "http://other.test/W_(x)",
        "https://third.test/plain",
    ]
    assert not caller.leftovers


async def test_json_is_returned_as_it_is_and_its_links_are_unescaped(site, caller):
    body = r'{"next": "https:\/\/a.test\/p?a=1\u0026b=2", "note": "see http://b.test/x\nthen"}'
    done = await caller.call("web.fetch", url=site.page("/", body, "application/json"))
    assert done.value == body
    assert done.links == ["https://a.test/p?a=1&b=2", "http://b.test/x"]


async def test_text_is_decoded_by_its_declared_character_set(site, caller):
    url = site.page("/", "naïve".encode("latin-1"), "text/plain; charset=latin-1")
    assert await caller.fetch(url) == "naïve"


@pytest.mark.parametrize("charset", ["nonsense", "zlib", "punycode"])
async def test_what_is_no_character_set_is_refused(site, caller, charset):
    with pytest.raises(ToolError, match="character set"):
        await caller.fetch(site.page("/", "a", f"text/plain; charset={charset}"))


async def test_a_pdf_gives_its_text(site, caller):
    assert "Dividends" in await caller.fetch(site.page("/", pdf("Dividends"), "application/pdf"))


@pytest.mark.parametrize("kind", ["image/png", "application/octet-stream", "application/pdf"])
async def test_other_content_points_to_download(site, caller, kind):
    body = b"%PDF-broken" if kind.endswith("pdf") else b"\x89PNG\0\0"
    with pytest.raises(ToolError, match=r"web\.download"):
        await caller.fetch(site.page("/", body, kind))


async def test_an_error_status_comes_with_a_short_excerpt(site, caller):
    url = site.page("/", "<style>p{}</style><h1>Slow down</h1>" + "x " * 100_000, status=429)
    with pytest.raises(ToolError, match="429 Too Many Requests: Slow down") as raised:
        await caller.fetch(url)
    assert len(str(raised.value)) < 600


async def test_long_text_is_cut_and_says_so(site, caller):
    text = await caller.fetch(site.page("/", "é" * 2 * MIB, "text/plain"))
    assert len(text.encode()) < 2 * MIB + 100
    assert "Cut at 2 MiB" in text[-100:]


@pytest.mark.parametrize("packed", [False, True])
async def test_the_size_limit_counts_unpacked_bytes(site, caller, packed):
    caller.settings["fetch_mb"] = 1
    body, headers = b"a" * (MIB + 1), {"Content-Encoding": "gzip"} if packed else {}
    url = site.page("/", gzip.compress(body) if packed else body, "text/plain", headers=headers)
    with pytest.raises(ToolError, match="limit of 1 MiB"):
        await caller.fetch(url)


async def test_a_deeply_nested_page_is_read_as_far_as_it_can_be(site, caller):
    assert "Top" in await caller.fetch(site.page("/", "<p>Top</p>" + "<div>" * 200_000))


async def test_a_page_that_takes_too_long_to_read_is_given_up(site, caller, monkeypatch):
    run = programs.run
    monkeypatch.setattr(programs, "run", lambda job: run(replace(job, seconds=0.001)))
    with pytest.raises(ToolError, match="Reading the page took more"):
        await caller.fetch(site.page("/", "<p>Hello"))
    assert not caller.leftovers


async def test_exactly_the_planned_url_is_sent(site, caller):
    site.page("/b c", "ok", "text/plain")
    given = site.url("/a/../b c?q=%2F%26+é#fragment")
    plan = await caller.plan("web.fetch", url=given)
    assert (plan.effect, plan.bare, plan.taint) == ("read", True, "web:127.0.0.1")
    await caller.fetch(given)
    assert [site.url(request.target) for request in site.requests] == plan.urls


async def test_cookies_are_neither_kept_nor_shown(site, caller):
    headers = {"Location": "/end", "Set-Cookie": "id=1"}
    site.page("/end", "ok", "text/plain", headers={"Set-Cookie": "id=2"})
    head = await caller.fetch(site.page("/", "", status=302, headers=headers), method="head")
    assert head.startswith("200 OK\n")
    assert "text/plain" in head
    assert "id=" not in head
    assert [request.headers.get("Cookie") for request in site.requests] == [None, None]


async def test_a_redirect_loop_ends(site, caller):
    with pytest.raises(ToolError, match="10 redirects"):
        await caller.fetch(site.redirect("/", "/"))


@pytest.mark.parametrize(
    "arguments",
    [
        {"url": "file:///nothing"},
        {"url": "http://user:word@a.test/"},
        {"url": "http://[broken/"},
        {"url": 3},
        {"body": "x"},
        {"method": "GET /x"},
        {"method": "CONNECT"},
        {"method": "POST", "body": "\ud800"},
        {"method": "POST", "body": [float("nan")]},
    ],
)
async def test_a_bad_call_is_refused_when_planned(site, caller, arguments):
    with pytest.raises(ToolError):
        await caller.plan("web.fetch", **{"url": site.url(), **arguments})


async def test_a_post_is_irreversible_and_sends_json(site, caller):
    call = {"url": site.page("/", "made", "text/plain"), "method": "post", "body": {"n": [1]}}
    plan = await caller.plan("web.fetch", **call)
    assert (plan.effect, plan.bare, plan.summary) == ("irreversible", False, f"POST {site.url()}")
    assert await caller.fetch(**call) == "made"
    [request] = site.requests
    assert request.headers["Content-Type"] == "application/json"
    assert json.loads(request.body) == {"n": [1]}


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
async def test_a_dropped_write_is_unknown_and_not_sent_again(site, caller, method):
    with pytest.raises(OutcomeUnknownError, match="dropped"):
        await caller.fetch(site.drop("/"), method=method)
    assert len(site.requests) == 1


@pytest.mark.parametrize(("method", "error"), [("GET", ToolError), ("POST", OutcomeUnknownError)])
async def test_a_timeout_is_unknown_only_for_a_write(site, caller, method, error):
    caller.settings["seconds"] = 1.5
    with pytest.raises(error, match="took more than"):
        await caller.fetch(site.hang("/"), method=method)


async def test_a_write_that_never_connected_is_a_known_failure(site, caller):
    with pytest.raises(ToolError, match="no connection"):
        await caller.fetch(f"https://{site.host}/", method="POST", body="x")
    assert not site.requests


async def test_a_write_follows_no_redirect(site, caller):
    with pytest.raises(ToolError, match=r"307.*/there.*not sent"):
        await caller.fetch(site.redirect("/a", "/there", 307), method="POST", body="x")
    seen = await caller.fetch(site.redirect("/b", "/there", 303), method="POST", body="x")
    assert seen == f"303 See Other: {site.url('/there')}"
    assert [request.target for request in site.requests] == ["/a", "/b"]


async def test_an_accepted_write_with_an_unreadable_answer_is_no_error(site, caller):
    assert "accepted" in await caller.fetch(site.page("/", b"\0", "image/png"), method="POST")


async def test_a_download_is_saved_under_a_free_name(site, caller):
    body = bytes(range(256)) * 5000
    url = site.page("/files/my data.tar.gz", body, "application/gzip")
    plan = await caller.plan("web.download", url=url)
    assert (plan.effect, plan.bare) == ("write", True)
    paths = [(await caller.call("web.download", url=url)).value for _ in range(2)]
    assert paths == ["my_data.tar.gz", "my_data-2.tar.gz"]
    assert all((caller.workspace / path).read_bytes() == body for path in paths)
    assert not caller.leftovers


@pytest.mark.parametrize("path", ["../beside", "a/../..", "", "a\0b", "link/file"])
async def test_a_download_stays_in_the_workspace(site, caller, tmp_path, path):
    (outside := tmp_path / "outside").mkdir()
    (caller.workspace / "link").symlink_to(outside)
    with pytest.raises(ToolError, match="workspace"):
        await caller.call("web.download", url=site.page("/", "x"), path=path)
    assert not [*outside.iterdir(), *caller.leftovers]


async def test_a_download_that_is_cut_short_keeps_the_old_file(site, caller):
    async def half(request):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    (caller.workspace / "file").write_text("old")
    with pytest.raises(ToolError, match="cut short"):
        await caller.call("web.download", url=site.on("/", half), path="file")
    assert (caller.workspace / "file").read_text() == "old"
    assert not caller.leftovers


async def test_a_form_is_sent_with_its_content_type(site, caller):
    form = "application/x-www-form-urlencoded"
    await caller.fetch(site.page("/", "ok"), method="POST", body="a=1", content_type=form)
    assert [(one.headers["Content-Type"], one.body) for one in site.requests] == [(form, b"a=1")]
