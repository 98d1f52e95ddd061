"""The loop's only ways to reach the world. Live turns and replay differ in nothing else."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.cells import Cell
from wakeful_turns.loop.decide import Request
from wakeful_turns.loop.gate import Approved
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

# For a running cell: makes an event from the latest state, commits it, and returns it.
# `make` raises `RefusedError` if the cell may not do that.
Record = Callable[[Callable[[State, Rules], Event]], Awaitable[Event]]


class Journal(Protocol):
    async def read(self, after_seq: int) -> list[Event]:
        """What admission has written since."""

    async def append(self, after_seq: int, events: Sequence[Event]) -> list[Event]:
        """Commit the events and return nothing, or return the events that got there first."""


class Clock(Protocol):
    def now(self, seq: int) -> int:
        """The time for event `seq`, in microseconds since 1970."""

    async def sleep(self, until_micros: int) -> None: ...


class Model(Protocol):
    async def answer(self, request: Request) -> Event:
        """A `model_responded` or `model_failed` event."""


class Kernel(Protocol):
    async def run(self, cell: Cell, record: Record) -> Event:
        """A `cell_finished` event."""

    def turn_ended(self) -> None:
        """The operator has ended the turn. Break off any call but an irreversible one."""

    async def perform(self, approved: Approved) -> Event:
        """An `effect_finished` event."""


class Host(Protocol):
    """The worker that runs the loop."""

    @property
    def rules(self) -> Callable[[State], Rules]: ...

    def observe(self, state: State, rules: Rules, now: int) -> Event | None:
        """What is true of the worker and not yet in the journal, such as a restart."""

    def committed(self, events: Sequence[Event], before: State, after: State) -> None:
        """Hear of the loop's own events, once they are durable."""


@dataclass(frozen=True)
class Drivers:
    journal: Journal
    clock: Clock
    model: Model
    kernel: Kernel
    host: Host
