"""Describes one failure for a brief, without a word that an outsider chose."""

import re
from collections.abc import Sequence

from wakeful.behavior import contents
from wakeful.behavior.vocabulary import Vocabulary, name_of
from wakeful_maintenance import wording
from wakeful_maintenance.cases import OpenFailure
from wakeful_maintenance.failures import detail_of
from wakeful_maintenance.messages import Message

_QUOTED_WORD = re.compile(r"'(\w{1,40})'")
_LONGEST_LITERAL = 40
_MOST_LITERALS = 8


def describe(
    failure: OpenFailure, message: Message | None, words: Vocabulary, paths: Sequence[str]
) -> str:
    """On one line. `paths` are the files in question, whose words it may use."""
    files, expected = contents(words.release), failure.failure.expected
    in_source = {word for path in paths for word in re.findall(rb"\w+", files[path])}
    named = _QUOTED_WORD.findall(detail_of(failure.event).strip().rpartition("\n")[2])[-1:]
    facts = wording.render(
        "clues.md",
        message=_about(message, words, paths) if message and expected else None,
        reads_author=b"author" in in_source,
        wanted=expected if failure.event.HasField("input_flagged") else "",
        named=[word for word in named if word.encode() in in_source],
    )
    return ", ".join(facts.split("\n"))


def _about(message: Message, words: Vocabulary, paths: Sequence[str]) -> dict[str, object]:
    admitted, attention = message
    text, known = admitted.text, words.strings(paths)
    short = (each for each in known if re.search(r"\w", each) and len(each) <= _LONGEST_LITERAL)
    reason = words.reason(attention.reason)
    return {
        "source": admitted.source if words.source(admitted.source) == admitted.source else "",
        "addressed": admitted.addressed,
        "from_bot": admitted.origin.from_bot,
        "has_author": bool(admitted.origin.author),
        "characters": len(text),
        "words": len(text.split()),
        "ascii": text.isascii(),
        "literals": [repr(each) for each in short if each in text][:_MOST_LITERALS],
        "decision": "" if attention.HasField("fault") else name_of(attention),
        "reason": reason and repr(reason),
    }
