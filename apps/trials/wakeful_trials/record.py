"""A trial's record: one append-only, hash-chained file of JSON lines."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from wakeful.errors import RefusedError
from wakeful_trials.entries import AnyEntry, Entry, Spent

E = TypeVar("E", bound=Entry)


class _Line(BaseModel):
    after: str  # The SHA-256 of the line before.
    entry: AnyEntry


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "record.jsonl"
        self.entries: list[AnyEntry] = []
        self.head = ""
        data = self.file.read_bytes() if self.file.exists() else b""
        # What follows the last newline is a write that a kill cut short.
        self._size = data.rfind(b"\n") + 1
        for number, text in enumerate(data[: self._size].splitlines(), 1):
            self._take(text, number)

    def _take(self, text: bytes, number: int) -> None:
        try:
            line = _Line.model_validate_json(text)
        except ValidationError:
            raise RefusedError(f"{self.file}, line {number}: this is no entry.") from None
        if line.after != self.head:
            raise RefusedError(f"{self.file}, line {number}: an earlier line was changed or cut.")
        self.entries.append(line.entry)
        self.head = hashlib.sha256(text).hexdigest()

    def of_kind(self, kind: type[E]) -> list[E]:
        return [entry for entry in self.entries if isinstance(entry, kind)]

    def append(self, entry: AnyEntry) -> None:
        """Only on a record from `writing`."""
        text = _Line(after=self.head, entry=entry).model_dump_json().encode()
        with self.file.open("ab") as file:
            file.truncate(self._size)
            file.write(text + b"\n")
            file.flush()
            if not isinstance(entry, Spent):
                os.fsync(file.fileno())
        self._size += len(text) + 1
        self._take(text, len(self.entries) + 1)


def folder_for(trial: Path) -> Path:
    return trial.with_suffix(".record")


@contextmanager
def writing(folder: Path) -> Iterator[Record]:
    """The record, for one process at a time."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RefusedError(f"Another `wakeful trial` is writing to {folder}.") from None
        yield Record(folder)
