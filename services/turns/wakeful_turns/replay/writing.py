"""Writes a session's events as a trace, a line at a time."""

import hashlib
from importlib.metadata import version
from typing import Any

import orjson
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wakeful.journal.events import id_of, kind_of
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.state import IllegalEventError, State
from wakeful_turns.replay.format import FORMAT, VERSION, as_json, last_line, sha256, signed_text


def public_text(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


class TraceWriter:
    """Call `start`, then `setup` and `event` in the journal's order, then `end`."""

    def __init__(self, key: Ed25519PrivateKey, *, compact: bool) -> None:
        self._key = key
        self._compact = compact
        self._digest = hashlib.sha256()
        self._setups: set[str] = set()
        self._state: State | None = State()
        # How much of the context an earlier line already shows.
        self._shown = 0

    def start(self, session: str, events: int) -> bytes:
        return self._line(
            {
                "format": FORMAT,
                "version": VERSION,
                "wakeful": version("wakeful"),
                "session": session,
                "events": events,
                "compact": self._compact,
                "key": public_text(self._key),
            }
        )

    def lacks_setup(self, event: Event) -> bool:
        return event.HasField("setup_changed") and event.setup_changed.setup_id not in self._setups

    def setup(self, setup: Setup) -> bytes:
        self._setups.add(id_of(setup))
        return self._line({"setup": as_json(setup)})

    def event(self, event: Event) -> bytes:
        record: dict[str, Any] = {"event": as_json(event)}
        if not self._compact:
            record |= self._behind_hashes(event)
        elif record["event"].pop("diagnostics", None) is not None:
            record["diagnostics_sha256"] = sha256(event.diagnostics.SerializeToString()).hex()
        return self._line(record)

    def end(self) -> bytes:
        digest = self._digest.digest()
        return last_line(digest, self._key.sign(signed_text(digest)))

    def _behind_hashes(self, event: Event) -> dict[str, Any]:
        """What a receipt's hash stands for, so that a divergence can show values."""
        if (state := self._state) is None:
            return {}
        try:
            fold(state, event)
        except IllegalEventError:
            # A journal that does not fold is one that a developer needs all the more.
            self._state = None
            return {}
        match kind_of(event):
            case "model_requested" if not event.model_requested.purpose:
                new, self._shown = state.context[self._shown :], len(state.context)
                return {"new_messages": [as_json(entry.message) for entry in new]}
            case "compacted" | "trimmed" | "forked" | "session_reset":
                self._shown = len(state.context)
            case "cell_started" if call := state.open_call():
                return {"arguments": call.arguments}
        return {}

    def _line(self, record: dict[str, Any]) -> bytes:
        line = orjson.dumps(record) + b"\n"
        self._digest.update(line)
        return line
