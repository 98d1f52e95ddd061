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


class _Text(io.TextIOWrapper):
    """Unbuffered, so that a cell's text keeps its place among its subprocesses'.

    It serves cell after cell, until one changes it and so leaves it with an attribute.
    """

    def __init__(self) -> None:
        super().__init__(_PIPE, "utf-8", "replace", write_through=True)

    def reconfigure(self, **options: Any) -> None:
        self.reconfigured = True
        super().reconfigure(**options)

    def detach(self) -> Any:
        """It stays usable, since an earlier cell's logger may hold it."""
        self.flush()
        return _PIPE


_PIPE: Any = _Pipe()
_text = _Text()


def reset() -> None:
    global _text
    if vars(_text):
        _text = _Text()
    vars(sys).update(stdout=_text, stderr=_text, __stdout__=_text, __stderr__=_text)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not _text or vars(_text):
            with contextlib.suppress(Exception):  # The cell may have put anything there.
                stream.flush()


def write(text: str) -> None:
    flush()
    with contextlib.suppress(OSError):
        _PIPE.write(text.encode(errors="replace"))
