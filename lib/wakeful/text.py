"""Text that is safe to store and to show."""

import re
from collections.abc import Iterable

REDACTED = "[redacted]"
# Shorter "keys" are placeholders such as `ollama`; removing those would mangle ordinary text.
SHORTEST_SECRET = 8

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which UTF-8 and so protobuf cannot hold."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def first_line(text: str, width: int = 200) -> str:
    """The start of `text`, on one line."""
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else line[: width - 1] + "…"


class Redactor:
    """Removes the installation's secrets from text."""

    def __init__(self, secrets: Iterable[str]) -> None:
        usable = {secret for secret in secrets if len(secret) >= SHORTEST_SECRET}
        self.secrets = sorted(usable, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, REDACTED)
        return text
