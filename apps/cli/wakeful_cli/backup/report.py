"""What the operator is told, during a backup or restore and after it."""

from rich.filesize import decimal
from rich.status import Status

from wakeful.text import first_line

_MOST_NOTES = 20


class Report:
    def __init__(self, status: Status) -> None:
        self._status = status
        self._stage = ""
        self._bytes = 0
        self._notes: list[str] = []
        self._unlisted = 0

    def begin(self, stage: str) -> None:
        self._stage, self._bytes = stage, 0
        self._status.update(stage)

    def advance(self, size: int) -> None:
        before, self._bytes = self._bytes, self._bytes + size
        if before >> 20 != self._bytes >> 20:
            self._status.update(f"{self._stage}: {decimal(self._bytes)}")

    def note(self, sentence: str) -> None:
        if len(self._notes) < _MOST_NOTES:
            self._notes.append(sentence)
        else:
            self._unlisted += 1

    def left_out(self, path: str, why: str) -> None:
        self.note(f"Left out {first_line(path)}: {why}.")

    def changed(self, path: str) -> None:
        self.note(f"A background process changed {first_line(path)} while it was read.")

    def forget_notes(self) -> None:
        self._notes, self._unlisted = [], 0

    @property
    def notes(self) -> list[str]:
        more = [f"And {self._unlisted:,} more like these."] if self._unlisted else []
        return self._notes + more
