"""The links in what was read, less any that the model may have put there through its request."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

import orjson
from yarl import URL

from wakeful import links

MOST_LINKS = 10_000

# A shorter value, such as the 2 of `page=2`, is in most links by chance.
_SHORTEST_ECHO = 3
# A URL inside a URL is encoded once more for each level.
_DECODINGS = 4
_MARKDOWN_TARGET = re.compile(r"\]\(<?(https?://(?:[^\s()<>]|\([^\s()<>]*\))++)")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


def links_in(text: str, *, is_json: bool) -> list[str]:
    passages = _json_strings(text) if is_json else [text]
    found = (url for passage in passages for url in _urls(passage))
    return list(dict.fromkeys(islice(found, MOST_LINKS)))


def unreflected(found: Iterable[str], request: str, is_listed: Callable[[str], bool]) -> list[str]:
    asked, spelled = URL(request, encoded=True), _decoded(request)
    pairs = (pair.partition("=") for pair in asked.raw_query_string.split("&"))
    values = _marks(asked.raw_query_string, *(value or name for name, _, value in pairs))
    # A link to share the page holds its whole address.
    values_and_path = values | _marks(asked.raw_path)

    def is_reflected(link: str) -> bool:
        url = URL(link, encoded=True)
        host = url.raw_host or ""
        if host in spelled or _readable(url) in spelled:
            return True
        if _echoes(url.raw_query_string, values_and_path):
            return True
        subdomains = host.split(".")[:-2]
        return not is_listed(link) and _echoes("".join([*subdomains, url.raw_path]), values)

    return [link for link in found if not is_reflected(link)]


def _urls(text: str) -> Iterator[str]:
    """Markdown says exactly where a target ends, which prose does not."""
    for index, part in enumerate(_MARKDOWN_TARGET.split(text)):
        if index % 2:
            with suppress(ValueError):
                yield links.normalized(part.replace("\\|", "|"))
        else:
            yield from links.urls_in(part)


def _json_strings(text: str) -> Iterator[str]:
    """One at a time, since the document may have been cut."""
    for match in _JSON_STRING.finditer(text):
        if "http" in match[0]:
            with suppress(ValueError):
                yield orjson.loads(match[0])


def _readable(url: URL) -> str:
    try:
        return url.host or ""
    except UnicodeError:
        return url.raw_host or ""


def _marks(*texts: str) -> set[str]:
    return {mark for mark in map(_letters, texts) if len(mark) >= _SHORTEST_ECHO}


def _echoes(text: str, marks: set[str]) -> bool:
    letters = _letters(text)
    return any(mark in letters for mark in marks)


def _letters(text: str) -> str:
    """What is left the same when a site writes `a b` as `A+b` or `a-b`."""
    return re.sub(r"[\W_]+", "", _decoded(text))


def _decoded(text: str) -> str:
    for _ in range(_DECODINGS):
        text = unquote(text)
    return text.lower()
