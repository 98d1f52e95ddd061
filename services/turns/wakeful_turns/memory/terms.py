"""Turns text in any script into the terms that it is found by."""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise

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
_TOKEN = re.compile(f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
# Accents, Hebrew and Arabic vowel signs, and soft hyphens: writers often leave them out.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u064b-\u065f\u00ad\ufe00-\ufe0f]")
_QUESTION_MARK = re.compile("[?\uff1f\u061f]")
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
    words = dict.fromkeys(_words(unicodedata.normalize("NFC", plain)))
    return list(dict.fromkeys(map(_term, words)))[:_MOST_TERMS]


def entry_terms(text: str, author: str, time: datetime) -> list[int]:
    """An entry is also found by who said it, and by its month and year."""
    found = terms(f"{author} {time:%B %Y} {text}")
    return [*found, ASKS] if _QUESTION_MARK.search(text) else found


def _words(text: str) -> Iterator[str]:
    for run, word in _TOKEN.findall(text):
        if run:
            # Nothing marks a word's end, so any two neighbours may be one. So may an ideograph.
            yield from map("".join, pairwise(run))
            yield from _IDEOGRAPH.findall(run) if run[1:] else run
        elif word not in _STOP_WORDS:
            yield word[:_LONGEST_WORD]


@lru_cache(maxsize=1 << 14)
def _term(word: str) -> int:
    stemmer = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    return hashed(stemmer.stem_word(word) if stemmer else word)


def hashed(text: str) -> int:
    """In the range of an SQL integer."""
    return zlib.crc32(text.encode()) - 2**31
