"""When a failed model request is tried again."""

from wakeful.journal.events import RUNNING
from wakeful_protos.journal.v1.event_pb2 import Event, ModelFailed, StateChange, Turn
from wakeful_turns.loop.outcomes import change
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

TOO_LONG = "context_too_long"
REJECTED = "provider_rejected"

_FIRST_DELAY_MS = 500
_LONGEST_DELAY_MS = 30_000
# Past this, the operator is better served by a failure that says why.
_LONGEST_ASKED_MS = 120_000


def delay_micros(failure: ModelFailed, failures: int, rules: Rules) -> int | None:
    """How long to wait after a step's latest failure, or None to give up."""
    if not failure.transient or failures >= rules.budgets.model_tries:
        return None
    if failure.retry_after_ms > _LONGEST_ASKED_MS:
        return None
    backoff = min(_FIRST_DELAY_MS << (failures - 1), _LONGEST_DELAY_MS)
    spread = backoff * (1500 + failure.jitter) // 2000
    return max(spread, failure.retry_after_ms) * 1000


def progress(state: State, turn: Turn, rules: Rules, result: Event) -> list[StateChange]:
    """Show a retry on the running inputs, and take it off again once a request succeeds."""
    if result.HasField("model_failed"):
        failure, failures = result.model_failed, turn.failures + 1
        if delay_micros(failure, failures, rules) is None:
            return []
        detail = f"{failure.detail} Trying again ({failures + 1} of {rules.budgets.model_tries})."
    elif turn.failures:
        detail = ""
    else:
        return []
    return [change(item, RUNNING, detail=detail) for item in state.running.values()]
