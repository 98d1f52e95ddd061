"""What a chat service must do to be a channel.

A *place* is one conversation there, and its session is `<channel>.<place>`. A *position* is the
service's number for a message, which grows with time. Any error but the two below is taken for
an outage, and the work is tried again.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol

from wakeful.limits import OPERATOR
from wakeful_protos.journal.v1.file_pb2 import Upload


class MisconfiguredError(Exception):
    """Connecting again cannot help. The message says what does."""


class RejectedError(Exception):
    """The service refuses this request for good."""


@dataclass(frozen=True)
class Place:
    """Its name alone tells it apart, so that a new title does not make it a second place."""

    # `operator` for the operator's DM, and for nothing else.
    name: str
    # The entries of `Channel.listings` that let it be heard.
    listings: list[str] = field(compare=False)
    # No outsider may have chosen it.
    title: str = field(compare=False)

    @property
    def private(self) -> bool:
        return self.name == OPERATOR


@dataclass(frozen=True)
class Enclosure:
    """A file that has not been downloaded yet."""

    name: str
    size: int
    read: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True)
class Message:
    place: Place
    position: int
    kind: Literal["mention", "reply", "dm", "ambient"]
    author_id: str
    author: str
    from_bot: bool
    # In the operator's DM, only what the operator typed.
    text: str
    enclosures: Sequence[Enclosure] = ()
    forwarded: str = ""


@dataclass(frozen=True)
class Post:
    text: str = ""
    files: Sequence[Upload] = ()
    # The message that it answers. Only that one's author may be pinged.
    reply_to: int | None = None
    previews: bool = False


class Listener(Protocol):
    async def connecting(self) -> None:
        """Await this before each connection that the service rations. It may raise."""

    def connected(self) -> None:
        """Messages before now may have been missed. Call it before passing on later ones."""

    def hear(self, message: Message) -> None: ...


class Channel(Protocol):
    """One connection. It passes on only what the settings list, and never its own posts."""

    name: str
    # In UTF-16 units.
    text_limit: int
    connections_an_hour: int
    typing_seconds: float
    # A name for each entry of the settings that lets places be heard. Another account or
    # place must have another name, or what was said there before it was listed would be fetched.
    listings: list[str]
    has_operator: bool

    async def stay_connected(self, listener: Listener) -> None:
        """Until cancelled, or until it stays down. The methods below wait for the connection."""

    def position_at(self, time: datetime) -> int: ...

    def places(self) -> AsyncIterator[Place]:
        """All that are heard."""

    def history(self, place: str, after: int) -> AsyncIterator[tuple[int, Message | None]]:
        """Oldest first, by position. None stands for a message that is not heard."""

    async def post(self, place: str, post: Post, nonce: str) -> int:
        """Returns its position."""

    async def find(self, place: str, post: Post, after: int) -> int | None:
        """The position of this post, if it was made after the given one."""

    async def show_typing(self, place: str) -> None: ...


def session_of(channel: Channel, place: str) -> str:
    return f"{channel.name}.{place}"
