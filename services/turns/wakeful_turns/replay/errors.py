"""The three ways in which a replay fails."""

from collections.abc import Sequence

from wakeful_turns.replay.differences import Difference


class ReplayError(Exception):
    pass


class TraceCorrupted(ReplayError):
    """The file is not what its writer wrote, or its writer is not the expected one."""


class TraceExhausted(ReplayError):
    """The file ends before the replay does."""


class DivergenceError(ReplayError):
    """At event `seq`, this Wakeful does something other than what was recorded."""

    def __init__(self, seq: int, differences: Sequence[Difference]) -> None:
        self.seq = seq
        self.differences = list(differences)
        lines = [f"The replay differs from the trace at event {seq}.", *map(str, differences)]
        super().__init__("\n".join(lines))
