"""What the attention hook is given, and what it gives back."""

from dataclasses import dataclass
from typing import Literal, Self

Priority = Literal["directed", "ambient"]


@dataclass(frozen=True)
class Event:
    """A message that is not the operator's."""

    source: str
    text: str = ""
    # Whether it was meant for the agent. By default it was, unless `source` ends in `.ambient`.
    addressed: bool | None = None
    session: str = ""
    # Who the channel says sent it, and the name that they chose to show.
    sender: str = ""
    author: str = ""
    from_bot: bool = False

    def __post_init__(self) -> None:
        if self.addressed is None:
            object.__setattr__(self, "addressed", not self.source.endswith(".ambient"))


@dataclass(frozen=True)
class AttentionDecision:
    action: Literal["wake", "ignore"]
    priority: Priority = "ambient"
    reason: str = ""

    @classmethod
    def wake(cls, priority: Priority = "directed", reason: str = "") -> Self:
        """Directed messages run first. A burst of ambient ones shares a turn."""
        return cls("wake", priority, reason)

    @classmethod
    def ignore(cls, reason: str = "") -> Self:
        return cls("ignore", "ambient", reason)
