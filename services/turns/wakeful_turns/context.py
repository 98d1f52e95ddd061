"""The model's context: the messages that a request holds."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wakeful_protos.journal.v1.message_pb2 import Message, Setup

# English prose has about four bytes a token, code and other scripts nearer three.
BYTES_PER_TOKEN = 3
_TOKENS_PER_MESSAGE = 8


def estimate_tokens(content: str | bytes) -> int:
    """For one message."""
    size = len(content.encode() if isinstance(content, str) else content)
    return size // BYTES_PER_TOKEN + _TOKENS_PER_MESSAGE


class Entry:
    """One message, with what every later request would otherwise work out again."""

    __slots__ = ("digest", "encoded", "input_id", "message", "tokens")

    def __init__(self, message: Message, input_id: str = "") -> None:
        data = message.SerializeToString()
        self.message = message
        self.input_id = input_id
        self.tokens = estimate_tokens(data)
        self.digest = hashlib.sha256(data).digest()
        # The model client's cache: a provider, and this message in its format.
        self.encoded: tuple[str, bytes] | None = None


@dataclass(frozen=True, slots=True)
class Prompt:
    """All that one request is made from."""

    setup: Setup
    entries: Sequence[Entry]
    # The bytes of the entries' images, by SHA-256.
    images: Mapping[str, bytes] = field(default_factory=dict)
