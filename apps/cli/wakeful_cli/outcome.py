"""An input's state in plain words, and what the operator can do about it."""

from wakeful_protos.journal.v1 import input_pb2
from wakeful_protos.journal.v1.event_pb2 import StateChange
from wakeful_protos.journal.v1.input_pb2 import Input, InputState

UNDER_WAY = (input_pb2.INPUT_STATE_QUEUED, input_pb2.INPUT_STATE_RUNNING)


def state(of: Input | StateChange) -> str:
    """Such as `replied` or `held(no_model)`."""
    name = InputState.Name(of.state).removeprefix("INPUT_STATE_").lower()
    return f"{name}({of.reason})" if of.reason else name


def explain(of: Input | StateChange) -> str:
    text = f"{state(of)}: {of.detail}" if of.detail else state(of)
    if of.unsent:
        text += f"\nThe model wrote this, but did not send it:\n{_quoted(of.unsent)}"
    return text


def remedy(of: Input | StateChange, input_id: str, session: str) -> list[str]:
    """The arguments of the one command that helps. Empty if none would."""
    if of.state == input_pb2.INPUT_STATE_HELD:
        if of.reason == "session_stopped":
            return ["session", "resume", session]
        return ["continue", input_id] if of.reason.endswith("_budget") else []
    return ["retry", input_id] if of.retryable else []


def _quoted(text: str) -> str:
    return "\n".join(f"  | {line}" for line in text.splitlines())
