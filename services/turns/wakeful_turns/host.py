"""What a worker tells the journal about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.decide import decide, has_work, is_midway, starts_step
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State


@dataclass
class LiveHost:
    """For one session, from the moment it was claimed."""

    rules: Callable[[State], Rules]
    # Whether the variables of earlier cells are there for the next.
    kernel_alive: Callable[[Rules], bool]
    paused: Callable[[], bool]
    committed_seq: Callable[[], int]
    on_commit: Callable[[Sequence[Event], State, State], None]
    # The session last ended in a bug here, which counts as a crash even between turns.
    after_fault: bool = False
    # Until the first commit, all that the state holds is another worker's doing.
    _inherited: bool = True

    def observe(self, state: State, rules: Rules, now: int) -> Event | None:
        standing = state.standing
        if standing.handed_over:
            return None if self.paused() else Event(recovered=pb.Recovered())
        if self._inherited and self._orphaned(state):
            return Event(recovered=pb.Recovered())
        turn = state.turn
        if turn is None and not has_work(state, rules):
            return None
        if standing.setup_id != rules.id:
            changed = pb.SetupChanged(setup_id=rules.id, release_id=rules.setup.release_id)
            return Event(setup_changed=changed)
        cell_is_starting = turn is not None and turn.phase == pb.PHASE_CELL
        if standing.has_variables and not cell_is_starting and not self.kernel_alive(rules):
            return Event(kernel_closed=pb.KernelClosed())
        if self.paused() and starts_step(decide(state, rules, now)):
            return Event(handed_over=pb.HandedOver())
        return None

    def committed(self, events: Sequence[Event], before: State, after: State) -> None:
        self._inherited = False
        self.on_commit(events, before, after)

    def _orphaned(self, state: State) -> bool:
        """Whether the worker before this one died at work, and the journal does not say so yet."""
        return state.seq == self.committed_seq() and (is_midway(state) or self.after_fault)
