"""The headers that the operator bound to hosts, and keeping their values from the kernel."""

import html
import json
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from urllib.parse import quote

from wakeful.links import is_listed
from wakeful.sections.tools import WebSettings, header_secrets
from wakeful.text import Redactor
from wakeful_turns.tools.declaring import Scope


class Credentials:
    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self.redact = Redactor(
            spelling
            for headers in settings.credentials.values()
            for secret in header_secrets(headers)
            for spelling in _spellings(secret)
        )

    def headers(self, scope: Scope, visited: list[str]) -> dict[str, str]:
        """For the last of `visited`. No other host can borrow them by redirecting."""
        url = visited[-1]
        protected = url.startswith("https:") or is_listed(url, self._settings.allow_hosts)
        if not (scope.private and protected):
            return {}
        return {
            name: value.get_secret_value()
            for pattern, headers in self._settings.credentials.items()
            if all(is_listed(hop, [pattern]) for hop in visited)
            for name, value in headers.items()
        }

    async def redact_stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        # A secret may lie across two chunks, so the end of each waits for the next.
        overlap = max((len(secret.encode()) for secret in self.redact.secrets), default=0)
        held = b""
        async for chunk in chunks:
            held = self.redact.in_bytes(held + chunk)
            ready = max(len(held) - overlap, 0)
            yield held[:ready]
            held = held[ready:]
        yield held


def _spellings(secret: str) -> Iterator[str]:
    in_json = json.dumps(secret)[1:-1]
    yield from (secret, in_json, in_json.replace("/", "\\/"))
    yield from (quote(secret), quote(secret, safe=""), html.escape(secret))
