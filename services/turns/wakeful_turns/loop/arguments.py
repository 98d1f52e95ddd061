"""A tool call's arguments."""

import hashlib
import json
from functools import lru_cache

from wakeful_protos.journal.v1.message_pb2 import ToolCall

# Models often leave newlines in a string unescaped, and what they meant is plain.
_LENIENT = json.JSONDecoder(strict=False)
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
# The parser's own limit depends on the depth of the stack, so a replay could differ.
_DEEPEST = 100


def parse(call: ToolCall) -> dict[str, object] | None:
    """None unless they are a JSON object. The result is shared, and must not be changed."""
    return _parse(call.arguments)


@lru_cache(maxsize=1)  # Starting a cell asks three times in a row.
def _parse(text: str) -> dict[str, object] | None:
    try:
        arguments = _LENIENT.decode(text)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) and _is_shallow(arguments, _DEEPEST) else None


def arguments_hash(call: ToolCall) -> str:
    """The same for calls that differ only in spacing, escapes or the order of keys."""
    arguments = parse(call)
    canonical = call.arguments if arguments is None else _CANONICAL.encode(arguments)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def _is_shallow(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    for member in value.values() if isinstance(value, dict) else value:
        if not (isinstance(member, str) or (depth > 0 and _is_shallow(member, depth - 1))):
            return False
    return depth > 0
