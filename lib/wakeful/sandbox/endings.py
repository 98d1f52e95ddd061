"""Every way a cell or its kernel is cut short, in the words the model reads."""

import signal
from typing import NamedTuple

from wakeful.sandbox.terms import Limits, Status
from wakeful_runtime.wire import OUT_OF_MEMORY_EXIT


class Ending(NamedTuple):
    status: Status
    sentence: str


CLOSED = Ending("died", "The kernel was closed.")
CANCELLED = Ending("died", "The cell was cancelled.")
ENDED = Ending("ended", "The cell was ended at this call.")
SANDBOX_LOST = Ending("died", "The sandbox stopped unexpectedly.")
GARBLED = Ending("died", "The kernel was ended: something else wrote to its channel to the host.")
FLOODED = Ending("limit", "The cell was stopped for printing too much. Write it to a file instead.")


def timed_out(seconds: float) -> Ending:
    return Ending("timeout", f"The cell was stopped at its time limit of {seconds:g} seconds.")


def out_of_memory(limits: Limits) -> Ending:
    return Ending(
        "out_of_memory",
        f"The cell ran out of memory: the limit is {limits.memory_mb} MB, subprocesses included.",
    )


def too_many_processes(limits: Limits) -> Ending:
    return Ending(
        "limit", f"The kernel was ended: it had over {limits.processes} processes and threads."
    )


def disk_full(limits: Limits) -> Ending:
    return Ending(
        "limit",
        f"The kernel was ended: the workspace is over its limit of {limits.disk_mb} MB, or holds "
        "a folder that cannot be listed. Delete files before you write more.",
    )


def exited(code: int, limits: Limits) -> Ending:
    if code == OUT_OF_MEMORY_EXIT:
        return out_of_memory(limits)
    if code < 0:
        name = signal.strsignal(-code)
        return Ending("died", f"The kernel's process was ended by signal {-code} ({name}).")
    return Ending("died", f"The kernel's process exited with code {code}.")


def exceeded(limits: Limits, *, tasks: int, memory_bytes: int) -> Ending | None:
    if tasks > limits.processes:
        return too_many_processes(limits)
    if memory_bytes > limits.memory_mb << 20:
        return out_of_memory(limits)
    return None
