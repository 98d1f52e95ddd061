"""Turns text in any script into the terms that it is found by."""

import calendar
import re
import unicodedata
import zlib
from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise

import orjson
from py_rust_stemmers import SnowballStemmer

_STOP_WORDS = frozenset((files("wakeful_turns.memory") / "stop_words.txt").read_text().split())
# Only the script is known, so each gets the stemmer of its most written language.
_STEMMERS = {
    script: SnowballStemmer(language)
    for script, language in [
        ("LATIN", "english"),
        ("CYRILLIC", "russian"),
        ("GREEK", "greek"),
        ("ARABIC", "arabic"),
        ("TAMIL", "tamil"),
    ]
}
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Thai and Lao, Myanmar, Khmer, kana, and Hangul, whose words take endings without a space.
_UNSPACED = f"{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
# Accents, Hebrew and Arabic vowel signs, and soft hyphens: writers often leave them out.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u064b-\u065f\u00ad\ufe00-\ufe0f]")
_QUESTION_MARK = re.compile("[?\uff1f\u061f]")
_MONTHS = list(calendar.month_name)
# The term of an entry that holds a question. No query has it.
ASKS = 0
_LONGEST_WORD = 100
_MOST_TERMS = 20_000


class _Letters(dict[int, str]):
    """A table for `str.translate`. The pattern `\\w` would split Hindi at each vowel sign."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if _OPTIONAL.match(character):
            kept = ""
        else:
            kept = character if unicodedata.category(character)[0] in "LMN" else " "
        return self.setdefault(code, kept)


_LETTERS = _Letters()


def terms(text: str) -> list[int]:
    """Each once, in order."""
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_LETTERS)
    if not plain.isascii():
        plain = _UNSPACED_RUN.sub(_spaced, unicodedata.normalize("NFC", plain))
    words = [word[:_LONGEST_WORD] for word in plain.split() if word not in _STOP_WORDS]
    return list(dict.fromkeys(map(_term, words)))[:_MOST_TERMS]


def entry_terms(text: str, author: str, time: datetime) -> list[int]:
    """An entry is also found by who said it, and by its month and year."""
    found = terms(f"{author} {_MONTHS[time.month]} {time.year} {text}")
    return [*found, ASKS] if _QUESTION_MARK.search(text) else found


def as_literal(terms: list[int]) -> str:
    """A batch's terms travel as text, since the rows of an SQL array must be of one length."""
    return f"{{{orjson.dumps(terms).decode()[1:-1]}}}"


def _spaced(found: re.Match[str]) -> str:
    """Nothing marks a word's end, so any two neighbours may be one. So may an ideograph."""
    run = found[0]
    alone = _IDEOGRAPH.findall(run) if run[1:] else [run]
    return " ".join(["", *map("".join, pairwise(run)), *alone, ""])


@lru_cache(maxsize=1 << 14)
def _term(word: str) -> int:
    stemmer = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    return hashed(stemmer.stem_word(word) if stemmer else word)


def hashed(text: str) -> int:
    """In the range of an SQL integer."""
    return zlib.crc32(text.encode()) - 2**31
