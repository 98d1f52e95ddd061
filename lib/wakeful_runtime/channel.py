"""The kernel's end of the channel to its host."""

import io
import itertools
import os
import socket
import threading
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CoroutineType
from typing import Any

from wakeful_runtime import wire
from wakeful_runtime.halting import Halted
from wakeful_runtime.interrupts import interrupts


class CallRefused(Exception):
    """The host did not make this call."""

    __module__ = "builtins"  # Tracebacks then show the bare name, as cells know it.


@dataclass
class Cell:
    token: str
    code: str
    live: bool = True
    halted: bool = False
    unawaited: dict[object, "CoroutineType[Any, Any, Any]"] = field(default_factory=dict)


# Tasks inherit this from the cell that created them, so they cannot borrow a later token.
current_cell: ContextVar[Cell | None] = ContextVar("current_cell", default=None)


class Channel:
    """Calls block: the host takes them one at a time, so there is nothing to overlap."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        os.set_blocking(descriptor, True)
        self._socket = socket.SocketType(socket.AF_UNIX, socket.SOCK_STREAM, 0, descriptor)
        self._lines = io.BufferedReader(io.FileIO(descriptor, closefd=False))
        self._lock = threading.Lock()
        self._ids = itertools.count()
        self._owner = os.getpid()
        self._main_thread = threading.get_ident()

    @property
    def forked(self) -> bool:
        """Whether this process is a copy that a cell made of the kernel."""
        return os.getpid() != self._owner

    def close(self) -> None:
        self._socket.close()

    def library(self) -> list[str]:
        return list(self._receive()["library"])

    def next_cell(self) -> Cell:
        # An answer is left unread when a cell's own signal handler breaks into a call.
        while "code" not in (frame := self._receive()):
            pass
        return Cell(frame["cell"], frame["code"])

    def end_cell(self, cell: Cell, raised: str) -> None:
        with self._lock:
            cell.live = False
            self._socket.sendall(wire.encode({"cell": cell.token, "raised": raised}))

    def call(self, name: str, arguments: dict[str, Any], *, replies: bool) -> Any:
        cell = current_cell.get()
        if cell is None or self.forked:
            raise CallRefused(f"{name} works only in a cell, not in a thread or process it starts")
        call_id = next(self._ids)
        request = _request(cell, call_id, name, arguments)
        with self._lock:
            if not cell.live:
                raise CallRefused(f"{name} was called by a task whose cell has ended")
            if cell.halted:
                raise Halted
            answer = self._exchange(request, call_id if replies else None)
        if "ended" in answer:
            cell.halted, interrupts.allowed = True, False
            raise Halted
        if "refused" in answer:
            raise CallRefused(answer["refused"])
        return answer.get("value")

    def _exchange(self, request: bytes, call_id: int | None) -> wire.Frame:
        interruptible = interrupts.allowed and threading.get_ident() == self._main_thread
        if interruptible:
            interrupts.allowed = False
        try:
            self._socket.sendall(request)
            answer: wire.Frame = {}
            while answer.get("id") != call_id:
                answer = self._receive()
            return answer
        finally:
            if interruptible:
                interrupts.allowed = True

    def _receive(self) -> wire.Frame:
        line = self._lines.readline()
        if not line:
            os._exit(0)
        return wire.decode(line)


def _request(cell: Cell, call_id: int, name: str, arguments: dict[str, Any]) -> bytes:
    frame = {"cell": cell.token, "id": call_id, "call": name, "arguments": wire.plain(arguments)}
    request = wire.encode(frame)
    if len(request) > wire.MAX_FRAME_BYTES:
        raise ValueError(f"the arguments of {name} exceed {wire.MAX_FRAME_BYTES >> 20} MiB as JSON")
    return request
