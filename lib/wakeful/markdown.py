"""Markdown as models write it: with arithmetic, Python names and paths left unquoted."""

import re
import unicodedata

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_STARS = re.compile(r"\*+")
_SPECIAL_NAME = re.compile(r"__\w{1,100}__(?=[.(])")
# From the backslash after the drive. A doubled one shows that the writer escaped the path.
_WINDOWS_PATH = re.compile(r"(?<=\b[A-Za-z]:)(?!\\\\)(?:\\\*?[\w.$~-]*)+")


def parser(*, tables: bool = True) -> MarkdownIt:
    """HTML stays text, an image is a link, and a line ends where it was ended."""
    # A reference would hide its definition, and could repeat a long address without bound.
    markdown = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])
    markdown.inline.ruler.before("escape", "literal", _literal)
    return markdown if tables else markdown.disable("table")


def _literal(state: StateInline, silent: bool) -> bool:
    """Takes as text what only looks like emphasis or an escape."""
    place = state.src, state.pos, state.posMax
    found = _operator(*place) or _SPECIAL_NAME.match(*place) or _WINDOWS_PATH.match(*place)
    if not found:
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _operator(text: str, start: int, end: int) -> re.Match[str] | None:
    stars = _STARS.match(text, start, end)
    if not stars or start == 0 or stars.end() == end:
        return None
    return stars if _is_operand(text[start - 1]) and _is_operand(text[stars.end()]) else None


def _is_operand(character: str) -> bool:
    # Chinese, Japanese and Korean put no space around emphasis.
    return character.isalnum() and unicodedata.east_asian_width(character) != "W"
