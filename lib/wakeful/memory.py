"""Ids, and what an imported record may be. The command and the turns service check alike."""

import re

from wakeful.errors import InvalidError
from wakeful.limits import MAX_TEXT_BYTES
from wakeful_protos.turns.v1.memory_pb2 import MemoryRecord

RECORDS_PER_CALL = 500
# An import waits for the embedder.
IMPORT_SECONDS = 600
# And a test for a local model's download.
TEST_SECONDS = 300

_LONGEST_NAME = 200
_OWN_ID = re.compile(r"mem\.([0-9]{1,18})")


def own_id(row: int) -> str:
    """For a message or a note. No record may have one, or an id could name two entries."""
    return f"mem.{row}"


def row_of(name: str) -> int | None:
    found = _OWN_ID.fullmatch(name)
    return int(found[1]) if found else None


def check_record(record: MemoryRecord) -> None:
    if not 0 < len(record.id) <= _LONGEST_NAME or not record.id.isprintable():
        raise InvalidError(f"`id` must be 1 to {_LONGEST_NAME} printable characters.")
    if row_of(record.id) is not None:
        raise InvalidError(f"`id` is {record.id!r}, a form that is kept for messages and notes.")
    if len(record.speaker) > _LONGEST_NAME:
        raise InvalidError(f"`speaker` is over the limit of {_LONGEST_NAME} characters.")
    if len(record.text.encode()) > MAX_TEXT_BYTES:
        raise InvalidError("`text` is over the limit of 1 MiB.")
    try:
        record.time.ToDatetime()
    except ValueError:
        raise InvalidError("`time` is out of range.") from None
