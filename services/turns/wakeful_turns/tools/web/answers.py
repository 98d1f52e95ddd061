"""What a server answered, read within limits and without the operator's credentials."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from urllib.parse import urljoin

import aiohttp

from wakeful import links
from wakeful.text import first_line, well_formed
from wakeful_turns.tools.declaring import ToolError
from wakeful_turns.tools.web.credentials import Credentials

MEBIBYTE = 1 << 20

_REDIRECTS = (301, 302, 303, 307, 308)
_CHUNK_BYTES = 1 << 18
_EXCERPT_BYTES = 1 << 16
_EXCERPT_WIDTH = 500


class TooLargeError(ToolError):
    pass


@dataclass(frozen=True)
class Answer:
    response: aiohttp.ClientResponse
    # The request's URL, then each that a redirect led to.
    visited: list[str]
    credentials: Credentials

    @property
    def status(self) -> str:
        return well_formed(f"{self.response.status} {self.response.reason or ''}").strip()

    @property
    def head(self) -> str:
        """Without cookies, which a server may have given in return for a credential."""
        headers = self.response.headers.items()
        lines = (f"{name}: {value}" for name, value in headers if name.lower() != "set-cookie")
        return well_formed("\n".join([self.status, *lines]))

    @property
    def location(self) -> str:
        """Where it redirects to, if it does."""
        target = self.response.headers.get("Location")
        if not target or self.response.status not in _REDIRECTS:
            return ""
        return urljoin(self.visited[-1], well_formed(target))

    @property
    def taint(self) -> list[str]:
        sources = dict.fromkeys(self.credentials.redact(source_of(url)) for url in self.visited)
        return list(sources)[1:]

    async def chunks(self, most_mb: int, remedy: str) -> AsyncIterator[bytes]:
        """The body, decompressed and without credentials."""
        too_large = TooLargeError(f"The answer is over the limit of {most_mb} MiB. {remedy}")
        room = most_mb * MEBIBYTE
        if (self.response.content_length or 0) > room:
            raise too_large
        async for chunk in self._body():
            room -= len(chunk)
            if room < 0:
                raise too_large
            yield chunk

    async def refusal(self) -> ToolError:
        start = b""
        async for chunk in self._body():
            start += chunk
            if len(start) > _EXCERPT_BYTES:
                break
        text = start.decode(errors="replace")
        if self.response.content_type == "text/html":
            import nh3

            spaced = text[:_EXCERPT_BYTES].replace("<", " <")
            text = await asyncio.to_thread(nh3.clean, spaced, tags=set())
        excerpt = first_line(self.credentials.redact(" ".join(text.split())), _EXCERPT_WIDTH)
        answered = f"{links.host_of(self.visited[-1])} answered {self.status}"
        return ToolError(f"{answered}: {excerpt}" if excerpt else f"{answered}.")

    def _body(self) -> AsyncIterator[bytes]:
        return self.credentials.redact_stream(self.response.content.iter_chunked(_CHUNK_BYTES))


def source_of(url: str) -> str:
    return f"web:{links.host_of(url)}"
