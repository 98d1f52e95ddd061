"""URLs in one spelling, so that two can be compared and the spelling can carry no data."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from yarl import URL

LONGEST_URL = 8000
# Long enough that no model can compose a URL with another's digest.
DIGEST_BYTES = 12

_WRITTEN = re.compile(r"https?://[^\s<>\"`]+", re.IGNORECASE)
_TYPED = re.compile(
    r"(?<![\w@/.:-])(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}(?:[/:][^\s<>\"`]*)?", re.I
)
# `notes.md` and `setup.sh` are files, though anyone could register them.
_MEANT_AS_URL = re.compile(r"^www\.|/|^[^:]+\.(com|org|net|edu|gov|io|dev)\b(?![.-]\w)", re.I)
_HINT_OF_URL = re.compile(r"\.\w|://")
_TYPED_END = 16_000
_PUNCTUATION = ".,;:!?'*)]}\u2019\u201d"


def normalized(text: str) -> str:
    """The form that is sent. Raises `ValueError`, saying why it is no URL to fetch."""
    if len(text) > LONGEST_URL:
        raise ValueError(f"it is longer than {LONGEST_URL:,} characters")
    url = URL(text.strip())
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ValueError("it should start with http:// or https:// and name a host")
    if url.raw_user is not None or url.raw_password is not None:
        raise ValueError("it should hold no user or password")
    query = f"?{url.raw_query_string}" if url.raw_query_string else ""
    return f"{url.origin()}{url.raw_path}{query}"


def host_of(url: str) -> str:
    """Of a normalized URL."""
    return URL(url, encoded=True).raw_host or ""


def is_listed(url: str, patterns: Iterable[str]) -> bool:
    """A pattern is a host, `host:port`, or `*.domain` for the hosts under it."""
    parsed = URL(url, encoded=True)
    host = parsed.raw_host or ""
    names = (host, parsed.host_subcomponent, f"{parsed.host_subcomponent}:{parsed.port}")
    return any(
        pattern in names or (pattern.startswith("*.") and host.endswith(pattern[1:]))
        for pattern in patterns
    )


def host_pattern(text: str) -> str:
    """As `is_listed` takes it, from what a person would type. Raises `ValueError`."""
    wildcard = "*." if text.startswith("*.") else ""
    bare = text.removeprefix(wildcard)
    if bare.count(":") > 1 and "[" not in bare and "/" not in bare:
        bare = f"[{bare}]"
    with suppress(ValueError):
        url = URL(bare if "://" in bare else f"//{bare}")
        host = url.host_subcomponent or ""
        if re.fullmatch(r"[\w.:\[\]-]+", host) and url.path_qs in ("", "/") and not url.user:
            return wildcard + host + (f":{url.explicit_port}" if url.explicit_port else "")
    raise ValueError("it should be a host, such as example.com, *.example.com or 127.0.0.1:8080")


def urls_in(text: str, *, typed: bool = False) -> Iterator[str]:
    """The normalized URLs in `text`, and with `typed` also such as `example.com/page`.

    Punctuation at the end may be the URL's or the sentence's, so both readings are given.
    """
    if not typed:
        yield from _readings(match[0] for match in _WRITTEN.finditer(text))
        return
    # Admission does this for every message, so its time is bounded however long the text.
    text = text if len(text) <= _TYPED_END * 2 else f"{text[:_TYPED_END]} {text[-_TYPED_END:]}"
    if not _HINT_OF_URL.search(text):
        return
    yield from urls_in(text)
    bare = (found for found in _TYPED.findall(text) if _MEANT_AS_URL.search(found))
    yield from _readings(f"{scheme}://{rest}" for rest in bare for scheme in ("https", "http"))


def _readings(candidates: Iterable[str]) -> Iterator[str]:
    for candidate in candidates:
        shortest = len(candidate.rstrip(_PUNCTUATION))
        for end in range(shortest, min(shortest + 2, len(candidate)) + 1):
            with suppress(ValueError):
                yield normalized(candidate[:end])


def digest(url: str) -> bytes:
    return hashlib.sha256(url.encode()).digest()[:DIGEST_BYTES]


def digests(urls: Iterable[str], most: int) -> bytes:
    """The first `most`, end to end, as the journal holds them."""
    return b"".join(map(digest, dict.fromkeys(islice(urls, most))))


def holds(known: bytes, url: str) -> bool:
    wanted = digest(url)
    return any(known.startswith(wanted, start) for start in range(0, len(known), DIGEST_BYTES))
