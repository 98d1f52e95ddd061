"""What the writer and the reader of a trace agree on."""

import hashlib
from typing import Any

import orjson
from google.protobuf.message import Message

from wakeful.protojson import to_dict

FORMAT = "wakeful-trace"
VERSION = 1


def as_json(message: Message) -> dict[str, Any]:
    return to_dict(message, empty_too=False)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def signed_text(digest: bytes) -> bytes:
    """The prefix keeps the signature from being valid for anything else."""
    return f"{FORMAT} {VERSION} ".encode() + digest


def last_line(digest: bytes, signature: bytes) -> bytes:
    return orjson.dumps({"end": {"sha256": digest.hex(), "signature": signature.hex()}}) + b"\n"
