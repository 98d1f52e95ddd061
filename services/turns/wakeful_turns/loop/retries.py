"""When, and on which route, a failed model request is tried again."""

from wakeful.journal.events import RUNNING, SPEND_HOLD
from wakeful_protos.journal.v1.event_pb2 import Event, RouteTrouble, StateChange, Turn
from wakeful_turns.loop import routes
from wakeful_turns.loop.outcomes import change
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

TOO_LONG = "context_too_long"
REJECTED = "provider_rejected"
STALE_REASONING = "reasoning_refused"

_FIRST_DELAY_MS = 500
_LONGEST_DELAY_MS = 30_000
# Past this, the operator is better served by a failure that says why.
_LONGEST_ASKED_MS = 120_000


def next_try(tries: routes.Tries, rules: Rules) -> tuple[int, int] | None:
    """When the step's next request may go, and on which route. None to give up.

    A turn keeps its route until that fails, so that the provider's cache hits.
    """
    if not tries.HasField("failure"):
        return 0, tries.route
    if tries.failure.reason == STALE_REASONING and tries.failures == 1:
        return 0, tries.route
    return _first_ready(routes.troubles(tries), rules)


def causes(turn: Turn) -> tuple[str, str]:
    """The reason and detail for a step that has given up."""
    failures = [trouble.failure for trouble in routes.troubles(turn).values()]
    if len(failures) == 1:
        return failures[0].reason, failures[0].detail
    each = " ".join(f"({n}) {failure.detail}" for n, failure in enumerate(failures, 1))
    return failures[0].reason, f"All {len(failures)} routes failed. {each}"


def progress(state: State, turn: Turn, rules: Rules, result: Event) -> list[StateChange]:
    """Show a retry on the running inputs, and take it off again once a request succeeds."""
    if result.HasField("model_failed"):
        latest = RouteTrouble(failure=result.model_failed, count=turn.failures + 1)
        holds = latest.failure.reason == SPEND_HOLD
        if holds or _first_ready(routes.troubles(turn) | {turn.route: latest}, rules) is None:
            return []
        tries = f" ({latest.count + 1} of {rules.budgets.model_tries})"
        detail = f"{latest.failure.detail} Trying again{'' if rules.setup.fallbacks else tries}."
    elif turn.failures or turn.troubles:
        detail = ""
    else:
        return []
    return [change(item, RUNNING, detail=detail) for item in state.running.values()]


def _first_ready(troubles: dict[int, RouteTrouble], rules: Rules) -> tuple[int, int] | None:
    """Routes that have not failed are ready at once, in their order."""
    numbers = range(1 + len(rules.setup.fallbacks))
    times = [_ready_micros(troubles[n], rules) if n in troubles else 0 for n in numbers]
    return min(((time, n) for n, time in enumerate(times) if time is not None), default=None)


def _ready_micros(trouble: RouteTrouble, rules: Rules) -> int | None:
    failure = trouble.failure
    if not failure.transient or trouble.count >= rules.budgets.model_tries:
        return None
    if failure.retry_after_ms > _LONGEST_ASKED_MS:
        return None
    backoff = min(_FIRST_DELAY_MS << (trouble.count - 1), _LONGEST_DELAY_MS)
    spread = backoff * (1500 + failure.jitter) // 2000
    return trouble.micros + max(spread, failure.retry_after_ms) * 1000
