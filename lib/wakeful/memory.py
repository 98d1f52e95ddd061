"""What an imported record may be. The command and the turns service check with the same code."""

from wakeful.errors import InvalidError
from wakeful.limits import MAX_TEXT_BYTES
from wakeful_protos.turns.v1.memory_pb2 import MemoryRecord

RECORDS_PER_CALL = 500
# An import waits for the embedder.
IMPORT_SECONDS = 600
# And a test for a local model's download.
TEST_SECONDS = 300

_LONGEST_NAME = 200


def check_record(record: MemoryRecord) -> None:
    if not 0 < len(record.id) <= _LONGEST_NAME or not record.id.isprintable():
        raise InvalidError(f"`id` must be 1 to {_LONGEST_NAME} printable characters.")
    if len(record.speaker) > _LONGEST_NAME:
        raise InvalidError(f"`speaker` is over the limit of {_LONGEST_NAME} characters.")
    if len(record.text.encode()) > MAX_TEXT_BYTES:
        raise InvalidError("`text` is over the limit of 1 MiB.")
    try:
        record.time.ToDatetime()
    except ValueError:
        raise InvalidError("`time` is out of range.") from None
