"""Decides when the host's SIGINT may become a KeyboardInterrupt."""

import signal


class Interrupts:
    """Only a cell's own code is interrupted, never the kernel's or a half-written frame.

    A signal that comes at another time is dropped: the host repeats it until the cell ends.
    """

    def __init__(self) -> None:
        self.allowed = False

    def listen(self) -> None:
        signal.signal(signal.SIGINT, self._handle)

    def _handle(self, *_: object) -> None:
        if self.allowed:
            raise KeyboardInterrupt


interrupts = Interrupts()
