"""Small messages that carry descriptors, between the host, the warden and the template."""

import asyncio
import os
import socket
from collections import deque
from collections.abc import Callable, Sequence

from wakeful_runtime import wire

LARGEST_MESSAGE = 65536
_MOST_DESCRIPTORS = 4


def pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class Link:
    """Sending never blocks, so two busy ends cannot wait for each other."""

    def __init__(
        self,
        end: socket.socket,
        on_message: Callable[[wire.Frame, list[int]], None],
        on_close: Callable[[], None],
    ) -> None:
        end.setblocking(False)
        self._loop = asyncio.get_running_loop()
        self._socket = end
        self._on_message = on_message
        self._on_close = on_close
        self._unsent: deque[tuple[bytes, Sequence[int]]] = deque()
        self.closed = False
        self._loop.add_reader(end.fileno(), self._receive)

    def send(self, message: wire.Frame, descriptors: Sequence[int] = ()) -> None:
        """Takes over the descriptors, and closes them once they are sent."""
        self._unsent.append((wire.encode(message), descriptors))
        if self.closed:
            self._discard_first()
        elif len(self._unsent) == 1 and not self._flush():
            self._loop.add_writer(self._socket.fileno(), self._on_writable)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self._loop.remove_reader(self._socket.fileno())
        self._loop.remove_writer(self._socket.fileno())
        self._socket.close()
        while self._unsent:
            self._discard_first()
        self._on_close()

    def _on_writable(self) -> None:
        if self._flush() and not self.closed:
            self._loop.remove_writer(self._socket.fileno())

    def _flush(self) -> bool:
        while self._unsent:
            data, descriptors = self._unsent[0]
            try:
                socket.send_fds(self._socket, [data], descriptors)
            except BlockingIOError:
                return False
            except OSError:
                self.close()
            else:
                self._discard_first()
        return True

    def _discard_first(self) -> None:
        for descriptor in self._unsent.popleft()[1]:
            os.close(descriptor)

    def _receive(self) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(
                self._socket, LARGEST_MESSAGE, _MOST_DESCRIPTORS
            )
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if data:
            self._on_message(wire.decode(data), descriptors)
        else:
            self.close()
