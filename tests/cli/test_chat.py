import asyncio
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from tests.cli.screen import on_terminal
from tests.fakes.provider import Raw, delta
from wakeful.markdown import parser
from wakeful_cli.chat.transcript import Transcript


async def test_each_piped_line_is_a_message(wakeful):
    await wakeful.up()
    result = await wakeful.run("chat", stdin=b"@say one\n\n@break\r\n@say two")
    assert (result.code, result.out) == (1, "one\ntwo\n")
    assert "failed(" in result.err


async def test_a_conversation_recalls_cancels_and_retries(wakeful, provider):
    await wakeful.up()
    await wakeful.run("send", "@say earlier")
    with on_terminal(wakeful, "chat") as screen:
        await screen.shows("earlier")
        await screen.shows("\x1b[?2004h")  # The prompt has taken the terminal over.
        screen.type("@slow\r")
        await provider.wait_for_requests(2)
        await screen.shows("waiting for the model")
        screen.type("\x03")
        await screen.shows("failed(cancelled)")

        screen.type("@break\r")
        await screen.shows("failed(provider")  # The cancelled input offered a retry too.
        await screen.shows("/retry")
        provider.script.mended = True
        screen.type("/retry\r")
        await screen.shows("mended")

        screen.type("\x04")
        assert await screen.exit_code() == 0


async def test_progress_is_live_and_typing_meanwhile_is_admitted(wakeful, provider):
    async def thinking():
        while True:
            yield delta(reasoning="pondering ")
            await asyncio.sleep(0.05)

    provider.script = lambda request: Raw(thinking())
    await wakeful.up()
    with on_terminal(wakeful, "chat") as screen:
        await screen.shows("\x1b[?2004h")
        screen.type("first\r")
        await screen.shows("pondering")
        screen.type("second\r")
        await screen.shows("> second")
    inputs = (await wakeful.run("inputs", "--json")).json["inputs"]
    assert [each["text"] for each in inputs] == ["first", "second"]


@pytest.mark.parametrize(("answer", "sessions"), [("y", 0), ("", 1)])
async def test_only_a_yes_at_the_question_deletes(wakeful, answer, sessions):
    await wakeful.up()
    await wakeful.run("send", "@say hello")
    with on_terminal(wakeful, "session", "delete", "main") as screen:
        await screen.shows("[y/N]")
        screen.type(f"{answer}\n")
        await screen.exit_code()
    assert len((await wakeful.run("session", "list", "--json")).json["sessions"]) == sessions


def rendered(speech):
    output = io.StringIO()
    Transcript(Console(file=output, width=80)).speech(speech)
    return output.getvalue()


def test_markdown_hides_no_part_of_the_speech():
    shown = rendered("**a** <b>c</b> [red]d[/red] [e](http://f.test)\n\n<div>\n\n[g]: h")
    for part in ("a <b>c</b>", "[red]d[/red]", "http://f.test", "<div>", "[g]: h"):
        assert part in shown


PIECES = ["\x1b[2J", "\x9b", "\r", "\x07", "&#27;", "&#13;", "&#x202e;", "```", "`", "[", "](", ")"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "\n", "a", "# ", "> ", "|", "- "])).map("".join))
def test_no_speech_reaches_the_terminal_as_a_control(speech):
    assert rendered(speech).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "speech",
    ["2**100 and 3**2", "2*3*4", "__init__.py", "x.__len__()", r"C:\tmp\_x\*.py", "*a*b 2*3"],
)
def test_arithmetic_names_and_paths_stay_as_written(speech):
    assert rendered(speech).strip() == speech


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**2*3** __b__ *c*", "<strong>2*3</strong> <strong>b</strong> <em>c</em>"),
        ("这是**重点**内容", "这是<strong>重点</strong>内容"),
        (r"**C:\tmp** \*a\* C:\\b", r"<strong>C:\tmp</strong> *a* C:\b"),
        ("[2*3](http://a.test)", '<a href="http://a.test">2*3</a>'),
    ],
)
def test_markdown_that_is_meant_still_works(text, html):
    assert parser().renderInline(text) == html


async def test_a_mistyped_command_is_not_sent_and_a_path_is(wakeful):
    await wakeful.up()
    with on_terminal(wakeful, "chat") as screen:
        await screen.shows("\x1b[?2004h")
        screen.type("/retyr\r")
        await screen.shows("/retyr is not a command")
        screen.type("/help\r")
        await screen.shows("/deny [NOTE]")
        screen.type("/etc/hosts is odd\r")
        await screen.shows("done")
    inputs = (await wakeful.run("inputs", "--json")).json["inputs"]
    assert [each["text"] for each in inputs] == ["/etc/hosts is odd"]
