"""Turns the body of an answer into text for the model."""

import asyncio
import codecs
import sys
from contextlib import suppress
from pathlib import Path

from wakeful.errors import InvalidError
from wakeful.text import well_formed
from wakeful_turns.tools.declaring import ToolError
from wakeful_turns.tools.web import programs
from wakeful_turns.tools.web.answers import MEBIBYTE, Answer

MOST_TEXT_MB = 2
USE_DOWNLOAD = "Save it with `await web.download(url)`."

_HTML = ("text/html", "application/xhtml+xml")
_NOT_TEXT = ("image/", "audio/", "video/", "font/")
_CONVERSION_DISK_MB = 256


async def text_of(answer: Answer, body: bytes, workspace: Path, seconds: float) -> str:
    kind = answer.response.content_type
    if body.startswith(b"%PDF-"):
        return await _from_pdf(body)
    text = _decoded(body, answer.response.charset or "utf-8-sig")
    if kind in _HTML:
        return await _from_html(text, answer.visited[-1], workspace, seconds)
    # Servers call many a text file `application/octet-stream`, so the content decides.
    if not kind.startswith("text/") and ("\0" in text or kind.startswith(_NOT_TEXT)):
        raise ToolError(f"The answer is not text but {len(body):,} bytes of {kind}. {USE_DOWNLOAD}")
    return text


def shortened(text: str) -> str:
    most = MOST_TEXT_MB * MEBIBYTE
    start = text[: most + 1].encode()
    if len(start) <= most:
        return text
    note = f"[Cut at {MOST_TEXT_MB} MiB. `await web.download(url)` saves all of it.]"
    return f"{start[:most].decode(errors='ignore')}\n\n{note}"


def _decoded(body: bytes, charset: str) -> str:
    with suppress(LookupError, ValueError):
        # Python takes this for a character set, and decodes it in quadratic time.
        if codecs.lookup(charset).name != "punycode":
            return well_formed(body.decode(charset, errors="replace"))
    raise ToolError(f"The answer's character set is unknown. {USE_DOWNLOAD}")


async def _from_pdf(body: bytes) -> str:
    from wakeful.attachments import pdf_text

    try:
        return await pdf_text(body)
    except InvalidError as error:
        raise ToolError(f"{error} {USE_DOWNLOAD}") from None


async def _from_html(html: str, url: str, workspace: Path, seconds: float) -> str:
    async with programs.staging(workspace) as folder:
        (folder / "url").write_text(url, "utf-8")
        await asyncio.to_thread((folder / "page.html").write_text, html, "utf-8")
        command = [sys.executable, "-I", str(Path(__file__).with_name("to_markdown.py"))]
        job = programs.Job("Reading the page", command, seconds, folder, _CONVERSION_DISK_MB, {})
        if not (await programs.run(job)).succeeded:
            raise ToolError(f"The page could not be turned into text. {USE_DOWNLOAD}")
        text = await asyncio.to_thread((folder / "page.md").read_text, "utf-8")
    return text if text.strip() else f"[The page has no text without scripts. {USE_DOWNLOAD}]"
