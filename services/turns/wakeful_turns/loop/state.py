"""What a session's events add up to."""

import hashlib
from dataclasses import dataclass, field
from typing import Self, TypeVar

from google.protobuf.message import Message as Proto

from wakeful_protos.journal.v1.event_pb2 import (
    Checkpoint,
    ContextEntry,
    OpenInput,
    Standing,
    Turn,
)
from wakeful_protos.journal.v1.message_pb2 import ToolCall
from wakeful_turns.context import Entry

P = TypeVar("P", bound=Proto)
Inputs = dict[str, OpenInput]


def clone(message: P) -> P:
    twin = type(message)()
    twin.CopyFrom(message)
    return twin


def edit(inputs: Inputs, input_id: str) -> OpenInput:
    """An input that may be changed, as no other state shares it."""
    inputs[input_id] = clone(inputs[input_id])
    return inputs[input_id]


class IllegalEventError(Exception):
    """The event cannot follow the ones before it."""


@dataclass(slots=True)
class State:
    """Copies share their entries and open inputs, so those are replaced and never changed."""

    seq: int = 0
    standing: Standing = field(default_factory=Standing)
    turn: Turn | None = None
    queued: Inputs = field(default_factory=dict)
    running: Inputs = field(default_factory=dict)
    undecided: Inputs = field(default_factory=dict)
    # By reason, and only reasons that hold something.
    held: dict[str, Inputs] = field(default_factory=dict)
    context: list[Entry] = field(default_factory=list)
    # Both are kept up as the context grows, so that a step costs the same at any length.
    context_tokens: int = 0
    context_digest: bytes = b""

    def copy(self) -> "State":
        return State(
            self.seq,
            clone(self.standing),
            None if self.turn is None else clone(self.turn),
            self.queued.copy(),
            self.running.copy(),
            self.undecided.copy(),
            {reason: inputs.copy() for reason, inputs in self.held.items()} if self.held else {},
            self.context.copy(),
            self.context_tokens,
            self.context_digest,
        )

    def add(self, entry: Entry) -> None:
        self.context.append(entry)
        self.context_tokens += entry.tokens
        self.context_digest = hashlib.sha256(self.context_digest + entry.digest).digest()

    def replace_context(self, entries: list[Entry]) -> None:
        self.context, self.context_tokens, self.context_digest = [], 0, b""
        for entry in entries:
            self.add(entry)

    def running_turn(self) -> Turn:
        if self.turn is None:
            raise IllegalEventError(f"event {self.seq} belongs in a turn, and none is running")
        return self.turn

    def find(self, input_id: str) -> OpenInput | None:
        for inputs in self.groups():
            if input_id in inputs:
                return inputs[input_id]
        return None

    def groups(self) -> tuple[Inputs, ...]:
        return self.running, self.queued, self.undecided, *self.held.values()

    def open_call(self) -> ToolCall | None:
        """The oldest call without a result. Only results come between it and the context's end."""
        if self.turn is None or self.turn.results == self.turn.calls:
            return None
        try:
            return self.context[-1 - self.turn.results].message.calls[self.turn.results]
        except IndexError:
            raise IllegalEventError(f"event {self.seq} follows a call that is open") from None

    def to_checkpoint(self) -> Checkpoint:
        checkpoint = Checkpoint(
            context=[ContextEntry(message=e.message, input_id=e.input_id) for e in self.context],
            queued=self.queued.values(),
            undecided=self.undecided.values(),
            held=[item for inputs in self.held.values() for item in inputs.values()],
            turn=self.turn,
            standing=self.standing,
        )
        if self.turn is not None:
            checkpoint.turn.inputs.extend(self.running.values())
        return checkpoint

    def restore(self, checkpoint: Checkpoint) -> Self:
        # Each part is cloned, or it would keep the whole checkpoint in memory.
        self.replace_context([Entry(clone(e.message), e.input_id) for e in checkpoint.context])
        self.standing = clone(checkpoint.standing)
        self.queued = {item.admitted.input_id: clone(item) for item in checkpoint.queued}
        self.running = {item.admitted.input_id: clone(item) for item in checkpoint.turn.inputs}
        self.undecided = {item.admitted.input_id: clone(item) for item in checkpoint.undecided}
        self.held = {}
        for item in checkpoint.held:
            self.held.setdefault(item.hold_reason, {})[item.admitted.input_id] = clone(item)
        self.turn = None
        if checkpoint.HasField("turn"):
            self.turn = clone(checkpoint.turn)
            self.turn.ClearField("inputs")
        return self
