"""Which changes a release holds, going by the log of activations."""

from collections.abc import Sequence

from wakeful_protos.releases.v1.release_pb2 import Activation


def lost(log: Sequence[Activation], old_id: str, new_id: str) -> list[Activation]:
    """The changes that one release holds and the other does not. The log is newest first."""
    kept = {change.epoch for change in _held(log, new_id)}
    return [change for change in _held(log, old_id) if change.epoch not in kept]


def _held(log: Sequence[Activation], release_id: str) -> list[Activation]:
    """A release that is made active again holds what it held before, and nothing since."""
    first = {each.release_id: each.epoch for each in log}
    held = []
    for each in log:
        if each.release_id == release_id:
            held += [] if each.rollback else [each]
            if each.epoch == first[release_id]:
                release_id = each.previous_id
    return held
