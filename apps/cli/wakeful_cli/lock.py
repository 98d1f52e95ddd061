"""A lock between processes, which the system frees when its holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from wakeful.errors import RefusedError
from wakeful.home import Home


class Lock:
    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def take(self) -> bool:
        """Whether this object holds the lock now. Never waits."""
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        os.ftruncate(self._descriptor, 0)
        os.pwrite(self._descriptor, str(os.getpid()).encode(), 0)
        return True

    def holder(self) -> str:
        """The pid of the process that took it last."""
        return os.pread(self._descriptor, 20, 0).decode()

    def close(self) -> None:
        os.close(self._descriptor)


@contextmanager
def sole_use(home: Home) -> Iterator[None]:
    """Keeps any other `up` or `restore` off the home."""
    with closing(Lock(home.path / "up.lock")) as lock:
        if not lock.take():
            raise RefusedError(
                f"Wakeful is already running on {home.path}, as pid {lock.holder()}. "
                "Stop that one, or set WAKEFUL_HOME to another folder."
            )
        yield
