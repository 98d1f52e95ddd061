"""Wakes the calls that wait on a session. The tables are the truth, so every wait also polls."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

POLL_SECONDS = 1


class Hints:
    def __init__(self) -> None:
        # By the hint that wakes them: a session's name, or `!` and the name for outcomes only.
        self._waiting: dict[str, set[asyncio.Event]] = {}

    def deliver(self, hints: str) -> None:
        for key in self._waiting.keys() & {*hints.split(), *hints.replace("!", "").split()}:
            for signal in self._waiting[key]:
                signal.set()

    @contextmanager
    def on(self, session: str, *, outcomes_only: bool = False) -> Iterator[asyncio.Event]:
        key = f"!{session}" if outcomes_only else session
        signal = asyncio.Event()
        signals = self._waiting.setdefault(key, set())
        signals.add(signal)
        try:
            yield signal
        finally:
            signals.remove(signal)
            if not signals:
                del self._waiting[key]
