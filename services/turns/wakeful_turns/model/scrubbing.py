"""Makes a server's text fit to keep and to show: well formed, and without secrets."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from wakeful.text import Redactor
from wakeful_protos.turns.v1.turns_pb2 import ProgressKind
from wakeful_turns.model.wire import LimitError, parse

OnFragment = Callable[[ProgressKind.ValueType, str], None]

MAX_DEPTH = 64


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        usable = Redactor(secrets).secrets
        self._redact = Redactor(spelling for secret in usable for spelling in _spellings(secret))
        spellings = self._redact.secrets
        self._prefixes = {secret[:end] for secret in spellings for end in range(1, len(secret))}
        self._longest = max(map(len, spellings), default=0)
        self._initial = re.compile("|".join({re.escape(secret[0]) for secret in spellings}))

    def text(self, text: str) -> str:
        if not text.isascii():
            # Unlike `well_formed`, this first joins the halves of pairs that came apart.
            text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
        return self._redact(text)

    def unfinished_text(self, text: str) -> tuple[str, str]:
        """What can be shown now, and an end that may yet become a secret or a surrogate pair."""
        half = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
        text = self.text(text.removesuffix(half))
        for initial in self._initial.finditer(text, max(0, len(text) - self._longest)):
            if (end := text[initial.start() :]) in self._prefixes:
                return text[: initial.start()], end + half
        return text, half

    def value(self, value: Any, depth: int = 0) -> Any:
        """A JSON value with each of its strings scrubbed."""
        if depth > MAX_DEPTH:
            raise LimitError(f"JSON nested over {MAX_DEPTH} deep")
        if isinstance(value, dict):
            return {self.text(key): self.value(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, depth + 1) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def json_text(self, text: str) -> str:
        """Text that may be JSON. It is written anew only if its escapes hide something."""
        text = self.text(text)
        if "\\u" not in text:
            return text
        try:
            value = parse(text)
            scrubbed = self.value(value)
            return text if scrubbed == value else orjson.dumps(scrubbed).decode()
        except (ValueError, LimitError, orjson.JSONEncodeError):
            return text


def _spellings(secret: str) -> set[str]:
    """As it is, and as the common JSON encoders write it."""
    escaped = json.dumps(secret)[1:-1]
    html_safe = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", escaped)
    return {secret, escaped, escaped.replace("/", "\\/"), html_safe}


class Field:
    """A text that arrives in fragments. Each is passed on as soon as it is safe to show."""

    __slots__ = ("_held", "_kind", "_on_fragment", "_scrub", "fragments")

    def __init__(
        self, kind: ProgressKind.ValueType, scrub: Scrubber, on_fragment: OnFragment | None
    ) -> None:
        self.fragments: list[str] = []
        self._kind = kind
        self._scrub = scrub
        self._on_fragment = on_fragment
        self._held = ""

    def add(self, fragment: str) -> None:
        self.fragments.append(fragment)
        if self._on_fragment:
            safe, self._held = self._scrub.unfinished_text(self._held + fragment)
            if safe:
                self._on_fragment(self._kind, safe)

    def finish(self) -> str:
        """Passes on what was held back, and returns the whole text, not yet scrubbed."""
        if self._on_fragment and self._held:
            self._on_fragment(self._kind, self._scrub.text(self._held))
        return "".join(self.fragments)
