"""Text that is safe to store and to show."""

import re
from collections.abc import Iterable
from typing import Any

REDACTED = "[redacted]"
# Shorter "keys" are placeholders such as `ollama`; removing those would mangle ordinary text.
SHORTEST_SECRET = 8
# And so are these, which the guides to local servers suggest.
_PLACEHOLDERS = {"anything", "lm-studio", "lmstudio", "not-needed", "placeholder", "whatever"}

# Letters and marks that Unicode counts as printable, though they show nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which UTF-8 and so protobuf cannot hold."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def first_line(text: str, width: int = 200) -> str:
    """The start of `text`, on one line."""
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def is_visible(text: str) -> bool:
    """Whether a reader sees every character of it, on one line."""
    return text.isprintable() and not _BLANK.search(text)


def visible(text: str) -> str:
    """With whatever hides or reorders text spelled out, for what the operator must judge."""
    if is_visible(text):
        return text
    return "".join(c if is_visible(c) else c.encode("unicode_escape").decode() for c in text)


def dollars(micro_usd: int) -> str:
    """To the cent, unless it is less than one."""
    return f"${micro_usd / 10**6:,.{4 if 0 < micro_usd < 10**4 else 2}f}"


class Redactor:
    """Removes the installation's secrets from text."""

    def __init__(self, secrets: Iterable[str]) -> None:
        usable = {secret for secret in secrets if len(secret) >= SHORTEST_SECRET}
        self.secrets = sorted(usable - _PLACEHOLDERS, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, REDACTED)
        return text

    def in_json(self, value: Any) -> Any:
        """Also makes each string well formed."""
        if isinstance(value, dict):
            return {self.in_json(key): self.in_json(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.in_json(member) for member in value]
        return well_formed(self(value)) if isinstance(value, str) else value

    def in_bytes(self, data: bytes) -> bytes:
        for secret in self.secrets:
            data = data.replace(secret.encode(), REDACTED.encode())
        return data
