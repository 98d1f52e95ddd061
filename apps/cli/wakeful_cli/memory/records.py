"""Reads a file to import: JSON Lines, or the same records indented or in one array."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from wakeful.errors import InvalidError
from wakeful.memory import check_record
from wakeful.text import first_line, well_formed
from wakeful_protos.turns.v1.memory_pb2 import MemoryRecord

_LARGEST_FILE = 512 << 20
_FIELDS = ("id", "speaker", "text", "time")
# Numbers stay as they were written, since an id is only a name.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise InvalidError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _LARGEST_FILE:
        raise InvalidError(f"{path} is over the limit of 512 MiB. Import it in parts.")
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidError(f"{path}, line {line}: this is not UTF-8. Save it as that.") from None


def records(text: str) -> Iterator[tuple[int, MemoryRecord]]:
    """Each once, with the place in `text` where it ends. Raises `InvalidError`, naming a line."""
    seen: dict[str, tuple[int, int]] = {}
    for line, end, value in _values(text):
        try:
            record = _record(value)
        except InvalidError as error:
            raise InvalidError(f"line {line}: {error}") from None
        content = hash(record.SerializeToString())
        if record.id not in seen:
            seen[record.id] = line, content
            yield end, record
        elif seen[record.id][1] != content:
            earlier = seen[record.id][0]
            raise InvalidError(f"line {line}: line {earlier} has the id {record.id!r} already.")


def _values(text: str) -> Iterator[tuple[int, int, object]]:
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, " * (error.lineno != line) + f"column {error.colno}"
            problem = f"{error.msg.removesuffix(' at')} at {place}"
            raise InvalidError(f"line {line}: this is not JSON ({problem}).") from None
        except RecursionError:
            raise InvalidError(f"line {line}: this is nested too deeply.") from None
        yield line, end, value


def _record(value: object) -> MemoryRecord:
    if not isinstance(value, dict):
        raise InvalidError("a record must be an object with `id`, `speaker`, `text` and `time`.")
    # The exact name wins over one that differs in case or spaces.
    fields = {key.strip().lower(): given for key, given in value.items()} | value
    for name in _FIELDS:
        if fields.get(name) is None:
            raise InvalidError(f"`{name}` is missing.")
        if not isinstance(fields[name], str):
            raise InvalidError(f"`{name}` must be text.")
    key, speaker, text, time = (well_formed(fields[name]).strip() for name in _FIELDS)
    record = MemoryRecord(id=key, speaker=speaker, text=text)
    try:
        record.time.FromDatetime(datetime.fromisoformat(time.upper()))
    except (ValueError, OverflowError):
        raise InvalidError(
            f"`time` is {first_line(time, 60)!r}. Write it in ISO 8601, as in 2026-05-08T13:56:00Z."
        ) from None
    check_record(record)
    return record
