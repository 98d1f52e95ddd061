"""Each replica listens on a numbered socket in the home's private folder."""

import fcntl
import itertools
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wakeful.home import Home


@contextmanager
def reserve_address(home: Home, service: str) -> Iterator[str]:
    """The lowest free number, so that a restarted replica is found where it was."""
    for number in itertools.count():
        with (home.run / f"{service}.{number}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield f"unix:{home.run}/{service}.{number}.sock"
            return


def live_addresses(home: Home, service: str) -> list[str]:
    if not home.run_is_private():
        return []
    return [f"unix:{path}" for path in sorted(home.run.glob(f"{service}.*.sock")) if _answers(path)]


def _answers(path: Path) -> bool:
    """A killed replica leaves its socket behind."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) == 0
