"""The channel between a kernel and its host: one JSON object a line.

    host -> kernel   {"library": [folder, ...]}, once
    host -> kernel   {"cell": token, "code": source}
    kernel -> host   {"cell": token, "id": n, "call": name, "arguments": {...}}
    host -> kernel   {"id": n, "value": ...}, {"id": n, "refused": message}
                     or {"id": n, "ended": true}
    kernel -> host   {"cell": token, "raised": exception class name or ""}

Output does not travel here. It has a pipe of its own, which subprocesses inherit.
"""

import json
import math
import re
from typing import Any

MAX_FRAME_BYTES = 8 << 20
MAX_NESTING = 64
# With no memory left a kernel cannot build a frame, so it says so by exiting.
OUT_OF_MEMORY_EXIT = 86

Frame = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_DECODER = json.JSONDecoder()


def encode(frame: Frame) -> bytes:
    return _ENCODER.encode(frame).encode() + b"\n"


def decode(line: bytes) -> Frame:
    """For what a trusted process encoded."""
    frame: Frame = _DECODER.raw_decode(line.decode())[0]
    return frame


def valid_text(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def plain(value: object, depth: int = 0) -> Any:
    """Return `value` as JSON that any parser accepts, or raise TypeError or ValueError."""
    if isinstance(value, str):
        return valid_text(value)
    if isinstance(value, (dict, list, tuple)):
        if depth >= MAX_NESTING:
            raise ValueError(f"a value is nested more than {MAX_NESTING} deep")
        if isinstance(value, dict):
            return {_key(key): plain(item, depth + 1) for key, item in value.items()}
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError("an integer does not fit in 64 bits")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a JSON number")
    if value is None or isinstance(value, (int, float)):
        return value
    raise TypeError(f"{type(value).__name__} is not JSON; convert it first, for example with str()")


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError("dictionary keys must be strings")
    return valid_text(key)
