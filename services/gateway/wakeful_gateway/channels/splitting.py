"""Cuts Markdown into messages of a limited length, each with whole code fences."""

import re

FENCE = "```"
_FENCE = re.compile(r"`{3,}(?:([\w+#-]{1,20})(?=\n))?", re.ASCII)
_CLOSING = f"\n{FENCE}"


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def split(text: str, limit: int) -> list[str]:
    """A block that is cut is closed, and opened again with its language. No part is blank."""
    parts, start, opening = [], 0, ""
    while start < len(text):
        piece = _fitting(text, start, limit - len(opening))
        if start + len(piece) == len(text):
            parts.append(opening + piece)
            break
        piece = _to_a_break(_fitting(text, start, limit - len(opening) - len(_CLOSING)))
        start += len(piece)
        part = opening + piece
        opening = _left_open(part)
        parts.append(part.removesuffix("\n") + _CLOSING if opening else part)
    return [part for part in parts if part.strip()]


def _fitting(text: str, start: int, room: int) -> str:
    encoded = text[start : start + room].encode("utf-16-le")
    return encoded[: room * 2].decode("utf-16-le", errors="ignore")


def _to_a_break(piece: str) -> str:
    for separator in "\n ":
        if (found := piece.rfind(separator, len(piece) // 2)) >= 0:
            return piece[: found + 1]
    return piece.rstrip("`") or piece


def _left_open(part: str) -> str:
    """The line that would open again the block in which `part` ends, if it ends in one."""
    languages = _FENCE.findall(part)
    return f"{FENCE}{languages[-1]}\n" if len(languages) % 2 else ""
