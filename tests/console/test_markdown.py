"""Text from a model or a stranger is shown, and does nothing."""

import pytest
from playwright.async_api import expect

from tests.fakes.provider import cells, prose, sequence
from wakeful.errors import InvalidError
from wakeful_gateway.console.markdown import MAX_CHARACTERS, render_all


def hostile(url):
    return "\n\n".join(
        [
            "**Bold** and `code`",
            "<script>window.ran = true</script>",
            f'<img src="{url}/tag" onerror="window.ran = true">',
            f'<svg onload="window.ran = true"><image href="{url}/svg"/></svg>',
            f'<iframe src="{url}/frame"></iframe><link rel="stylesheet" href="{url}/style">',
            f"![picture]({url}/picture)",
            "[script](javascript:window.ran=true) [entity](java&#115;cript:window.ran=true)",
            "[data](data:text/html,x) [image](data:image/png;base64,AA==) [own](#code=x)",
            '```"><script>window.ran = true</script>\n</pre><b>fenced</b>\n```',
        ]
    )


async def test_hostile_markdown_runs_nothing_and_loads_nothing(stack, open_console, browser):
    elsewhere = stack.provider.base_url
    text, requested = hostile(elsewhere), []
    browser.on("request", lambda request: requested.append(request.url))
    cell = cells(f"print({text!r})\nawait local.send({text!r})\n1 / 0", text=text)
    console = await open_console(sequence(cell, cells("pass"), prose(text)))
    page = console.page
    found = await stack.ask(text, source="stranger")

    speech = page.locator(".speech")
    await expect(speech.locator("strong")).to_have_text("Bold")
    await expect(speech.locator("pre code")).to_have_text("</pre><b>fenced</b>")
    await expect(speech.locator("[href]")).to_have_attribute("href", f"{elsewhere}/picture")
    await expect(console.cards).to_contain_text("From stranger · untrusted")

    for view, sign in (("session/main", ".unsent"), (f"input/{found.id}/scratchpad", ".wrong")):
        await console.visit(view)
        await expect(page.locator(sign)).to_contain_text("<script>window.ran = true</script>")
        await expect(page.locator("main :is(script, img, svg, iframe, link, b)")).to_have_count(0)
    assert await page.evaluate("window.ran") is None
    assert [url for url in requested if not url.startswith(console.url)] == []


@pytest.mark.parametrize(
    "text",
    [
        "|a" * 300 + "\n" + "|-" * 300 + "\n" + "x\n" * 300,
        f"[a]: http://127.0.0.1/{'x' * 2000}\n\n" + "[a] " * 2000,
        "> " * 5000 + "deep",
    ],
    ids=["padded table", "repeated reference", "nested quotes"],
)
def test_small_markdown_never_becomes_huge(text):
    (html,) = render_all([text])
    assert len(html) < 20 * len(text)


def test_an_ordinary_table_is_a_table():
    (html,) = render_all(["| a | b |\n|---|---|\n| 1 | 2 |"])
    assert "<td>2</td>" in html


def test_too_much_markdown_is_refused():
    with pytest.raises(InvalidError, match="200,000 characters"):
        render_all(["x" * MAX_CHARACTERS, "y"])
