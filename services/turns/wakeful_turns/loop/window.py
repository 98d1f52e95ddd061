"""What a session learns when a provider refuses a request as too long.

The provider's limit is not known, only that this request passed it. So the room shrinks to below
that request, and later turns compact before they are refused.
"""

from wakeful.journal.events import micros_of
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

# The refusal may have come from a fallback route, or from a limit that is raised later.
_LASTS_MICROS = 24 * 3600 * 10**6
_LEAST_TOKENS = 1000


def narrow(state: State, refusal: Event) -> None:
    window = state.standing.window
    window.tokens = max(_LEAST_TOKENS, state.context_tokens * 3 // 4)
    window.until_micros = micros_of(refusal) + _LASTS_MICROS


def expire(state: State, event: Event) -> None:
    standing = state.standing
    if standing.HasField("window") and standing.window.until_micros <= micros_of(event):
        standing.ClearField("window")


def narrowed(state: State, rules: Rules) -> Rules:
    if not state.standing.HasField("window"):
        return rules
    tokens = state.standing.window.tokens
    return rules.with_room(tokens) if 0 < tokens < rules.room else rules
