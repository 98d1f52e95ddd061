"""Events as they are stored, and the hash chain over them."""

import hashlib
import time
from typing import Any, TypeAlias

from wakeful_protos.journal.v1.effect_pb2 import Proposal
from wakeful_protos.journal.v1.event_pb2 import Event, StateChange
from wakeful_protos.journal.v1.input_pb2 import InputState
from wakeful_protos.journal.v1.message_pb2 import Setup

State: TypeAlias = InputState.ValueType

QUEUED = InputState.INPUT_STATE_QUEUED
RUNNING = InputState.INPUT_STATE_RUNNING
HELD = InputState.INPUT_STATE_HELD
REPLIED = InputState.INPUT_STATE_REPLIED
NO_REPLY = InputState.INPUT_STATE_NO_REPLY
FAILED = InputState.INPUT_STATE_FAILED

STATE_NAMES = {
    value: name.removeprefix("INPUT_STATE_").lower() for name, value in InputState.items()
}
STATES = {name: value for value, name in STATE_NAMES.items()}

SPEND_HOLD = "spend_budget"
# A held input with one of these reasons waits for `continue`.
BUDGET_HOLDS = ("step_budget", "time_budget", SPEND_HOLD)
# And with one of these, for a worker that has what was missing.
SETUP_HOLDS = ("no_model", "no_sandbox")
STOPPED_HOLD = "session_stopped"
APPROVAL_HOLD = "approval"
UNKNOWN_HOLD = "unknown_effect"

# What comes from outside the worker, and so between any two of its commits.
FROM_OUTSIDE = frozenset(
    {
        "input_admitted",
        "input_cancelled",
        "input_continued",
        "effect_decided",
        "attention_decided",
        "input_flagged",
        "relayed",
        "session_stopped",
        "session_resumed",
        "session_reset",
        "forked",
    }
)


def is_settled(state: State) -> bool:
    """Whether the input is held or has ended."""
    return state not in (QUEUED, RUNNING)


def describe(state: State, reason: str) -> str:
    """Such as `replied` or `held(no_model)`."""
    return STATE_NAMES[state] + (f"({reason})" if reason else "")


def kind_of(event: Event) -> str:
    return event.WhichOneof("body") or ""


def now_micros() -> int:
    return time.time_ns() // 1000


def stamp(event: Event, micros: int) -> Event:
    when = event.time
    when.seconds, when.nanos = micros // 10**6, micros % 10**6 * 1000
    return event


def micros_of(event: Event) -> int:
    when = event.time
    return when.seconds * 10**6 + when.nanos // 1000


def encode(event: Event) -> tuple[bytes, bytes]:
    """Its payload, on which decisions may depend, and its diagnostics, on which none does."""
    if not (event.seq or event.hash or event.HasField("diagnostics")):
        return event.SerializeToString(), b""
    payload = Event()
    payload.CopyFrom(event)
    for field in ("seq", "hash", "diagnostics"):
        payload.ClearField(field)
    return payload.SerializeToString(), event.diagnostics.SerializeToString()


def decode(seq: int, payload: bytes, diagnostics: bytes, head: bytes) -> Event:
    event = Event.FromString(payload)
    event.seq, event.hash = seq, head.hex()
    if diagnostics:
        event.diagnostics.ParseFromString(diagnostics)
    return event


def link(head: bytes, seq: int, payload_hash: bytes, diagnostics_hash: bytes) -> bytes:
    """The chain's next head. The database builds the chain; this is for checking it."""
    return hashlib.sha256(head + seq.to_bytes(4) + payload_hash + diagnostics_hash).digest()


def id_of(setup: Setup) -> str:
    return hashlib.sha256(setup.SerializeToString()).hexdigest()


def call_digest(proposal: Proposal) -> str:
    """The same for identical calls."""
    return hashlib.sha256(f"{proposal.tool} {proposal.arguments_json}".encode()).hexdigest()[:24]


def as_row(event: Event) -> tuple[Any, ...]:
    """The event as a `new_event` in SQL. NULL stands for an empty array, and costs far less."""
    kind, changes, taint = kind_of(event), event.changes[:], event.taint[:]
    return (
        kind,
        *encode(event),
        [_change_row(change) for change in changes] if changes else None,
        [(a.input_id, a.attempt) for a in event.spoke.answers] if kind == "spoke" else None,
        taint or None,
        kind == "input_admitted" and event.input_admitted.awaits_attention,
    )


def _change_row(c: StateChange) -> tuple[Any, ...]:
    account = c.reason, c.detail.encode(), c.retryable, c.unsent.encode()
    return c.input_id, c.attempt, STATE_NAMES[c.state], *account, c.effect.SerializeToString()
