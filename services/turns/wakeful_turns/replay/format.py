"""What the writer and the reader of a trace agree on."""

import hashlib
from typing import Any

import orjson
from google.protobuf import json_format
from google.protobuf.message import Message

FORMAT = "wakeful-trace"
VERSION = 1


def as_json(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def signed_text(digest: bytes) -> bytes:
    """The prefix keeps the signature from being valid for anything else."""
    return f"{FORMAT} {VERSION} ".encode() + digest


def last_line(digest: bytes, signature: bytes) -> bytes:
    return orjson.dumps({"end": {"sha256": digest.hex(), "signature": signature.hex()}}) + b"\n"
