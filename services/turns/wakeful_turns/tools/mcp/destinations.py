"""Where a call's arguments could send data, if the tool is one that fetches."""

import re
from collections.abc import Iterator
from itertools import chain

from wakeful import links

_ORIGIN = re.compile(r"https?:[/\\]*[^/?#\s]+", re.IGNORECASE)
# A value that is one URL may be read past white space, which some parsers drop.
_LEADING_ORIGIN = re.compile(r"https?:[/\\]*[^/?#]+", re.IGNORECASE)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]{0,30}:[/\\]", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"\b(?!https?:)[a-z][a-z0-9+]{0,30}://[^/\s]+", re.IGNORECASE)
_DROPPED = dict.fromkeys(b"\t\r\n")
_PLAIN = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?[,;:!'\")\]}>.]{0,4}", re.I | re.A)


def urls_in_arguments(arguments: object) -> list[str]:
    """The first for each origin, also of a URL that is inside another or too long to normalize."""
    first: dict[str, str] = {}
    for text in _strings(arguments):
        for url in chain.from_iterable(map(links.urls_in, [text, *_ORIGIN.findall(text)])):
            first.setdefault("/".join(url.split("/", 3)[:3]), url)
    return list(first.values())


def unclear_urls(arguments: object) -> Iterator[str]:
    """Of another scheme, or where parsers could disagree, as on `https://a.example\\@b.example`."""
    for text in map(str.strip, _strings(arguments)):
        # Parsers drop these from anywhere in a URL, its scheme included.
        joined = text.translate(_DROPPED)
        yield from _OTHER_SCHEME.findall(text)
        if joined.startswith("//") or (_SCHEME.match(joined) and not _SCHEME.match(text)):
            yield text
        leading = _LEADING_ORIGIN.match(text)
        for origin in [*_ORIGIN.findall(text), *([leading[0]] if leading else [])]:
            if not (_PLAIN.fullmatch(origin) and any(links.urls_in(origin))):
                yield origin


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
