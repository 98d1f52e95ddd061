"""The model's context: the messages that a request holds."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from wakeful_protos.journal.v1.message_pb2 import ROLE_USER, Message, Setup

# English prose has about four bytes a token, code and other scripts nearer three.
BYTES_PER_TOKEN = 3
_TOKENS_PER_MESSAGE = 8
# About the most that a provider counts for an image of the size that is sent.
IMAGE_TOKENS = 1600
_TOKENS = attrgetter("tokens")


class Entry:
    """One message, with what every later request would otherwise work out again."""

    __slots__ = ("digest", "encoded", "has_images", "input_id", "message", "tokens")

    def __init__(self, message: Message, input_id: str = "") -> None:
        data = message.SerializeToString()
        self.message = message
        self.input_id = input_id
        self.has_images = bool(message.images)
        self.tokens = len(data) // BYTES_PER_TOKEN + _TOKENS_PER_MESSAGE
        self.tokens += IMAGE_TOKENS * len(message.images)
        self.digest = hashlib.sha256(data).digest()
        # The model client's cache: a provider, and this message in its format.
        self.encoded: tuple[str, bytes] | None = None


def user_entry(text: str, input_id: str = "") -> Entry:
    return Entry(Message(role=ROLE_USER, text=text), input_id)


class Preamble:
    """What a setup puts before the messages, with what every request would work out again."""

    __slots__ = ("encoded", "setup", "tokens")

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        # For spending. Decisions use `Rules.fixed_tokens`, which replays hold to its formula.
        self.tokens = (len(setup.system_prompt) + len(setup.tools_json)) // BYTES_PER_TOKEN
        # The model client's cache.
        self.encoded: Any = None


@dataclass(slots=True)
class Prompt:
    """All that one request is made from."""

    preamble: Preamble
    entries: Sequence[Entry]
    # The bytes of the entries' images, by SHA-256.
    images: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def setup(self) -> Setup:
        return self.preamble.setup

    @property
    def tokens(self) -> int:
        return self.preamble.tokens + sum(map(_TOKENS, self.entries))

    async def with_images(self, load: Callable[[str], Awaitable[bytes]]) -> "Prompt":
        """With the bytes of the images that have not been encoded yet."""
        waiting = [e.message for e in self.entries if e.has_images and e.encoded is None]
        if not waiting:
            return self
        hashes = [image.sha256 for message in waiting for image in message.images]
        return Prompt(self.preamble, self.entries, {one: await load(one) for one in hashes})
