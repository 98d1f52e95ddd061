"""The record of the `state` strategy.

The model answers with changes, never the whole. So an entry lasts without being copied again at
each compaction, which is where a summary loses facts.
"""

import orjson
from pydantic import JsonValue, TypeAdapter, ValidationError

SECTIONS = ("goals", "facts", "names", "open_work")

Record = dict[str, dict[str, str]]
_CHANGES = TypeAdapter(dict[str, dict[str, JsonValue] | None])
_LONGEST_KEY = 80
_LONGEST_VALUE = 500


def amended(record_json: str, answer: str, most_bytes: int) -> tuple[str, list[str]]:
    """The record with the answer's changes, and what was evicted. Raises `ValueError`."""
    record: Record = orjson.loads(record_json) if record_json else {name: {} for name in SECTIONS}
    try:
        # Models like to put a code fence around it.
        changes = _CHANGES.validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
    except ValidationError:
        raise ValueError("The answer was no JSON object of sections, keys and texts.") from None
    if not changes.keys() <= set(SECTIONS):
        raise ValueError(f"The answer had other sections than {', '.join(SECTIONS)}.")
    for section, entries in changes.items():
        for key, value in (entries or {}).items():
            record[section].pop(key[:_LONGEST_KEY], None)
            if value is not None:
                record[section][key[:_LONGEST_KEY]] = str(value)[:_LONGEST_VALUE]
    evicted = _evict(record, most_bytes)
    return orjson.dumps(record).decode(), evicted


def _evict(record: Record, most_bytes: int) -> list[str]:
    """From the largest section, the entry that has gone longest without a change."""
    sizes = {section: len(orjson.dumps({section: record[section]})) for section in SECTIONS}
    oldest_last = {section: list(reversed(record[section])) for section in SECTIONS}
    evicted = []
    while sum(sizes.values()) > most_bytes and any(record.values()):
        section = max(filter(record.get, SECTIONS), key=sizes.__getitem__)
        key = oldest_last[section].pop()
        sizes[section] -= len(orjson.dumps({key: record[section].pop(key)})) - len("{")
        evicted.append(f"{section}.{key}")
    return evicted
