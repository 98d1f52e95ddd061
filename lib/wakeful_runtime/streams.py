"""A cell's standard output and error, which no earlier cell can have closed or redirected."""

import contextlib
import io
import os
import sys
from typing import Any


class _Pipe(io.RawIOBase):
    name = "<stdout>"

    def fileno(self) -> int:
        return 1

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Any wrapper that is collected would otherwise close it for all."""

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while rest:  # A signal cuts a write short, and a text stream would not notice.
            rest = rest[os.write(1, rest) :]
        return len(whole)


_PIPE: Any = _Pipe()


def reset() -> None:
    """Unbuffered, so that a cell's text keeps its place among its subprocesses'."""
    text = io.TextIOWrapper(_PIPE, "utf-8", "replace", write_through=True)
    vars(sys).update(stdout=text, stderr=text, __stdout__=text, __stderr__=text)


def flush() -> None:
    # The cell may have put anything there.
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


def write(text: str) -> None:
    flush()
    with contextlib.suppress(OSError):
        _PIPE.write(text.encode(errors="replace"))
