"""How an input can end, in the words of an `outcome` check."""

from wakeful.journal.events import (
    APPROVAL_HOLD,
    BUDGET_HOLDS,
    FAILED,
    HELD,
    NO_REPLY,
    REPLIED,
    SETUP_HOLDS,
    STOPPED_HOLD,
    UNKNOWN_HOLD,
    describe,
)

PROVIDER_OUTAGES = (
    *("provider_unreachable", "provider_rate_limit", "provider_error"),
    *("provider_auth", "provider_quota"),
)
_REASONS = {
    REPLIED: (),
    NO_REPLY: ("waited", "ignored", "silent"),
    HELD: (*SETUP_HOLDS, *BUDGET_HOLDS, STOPPED_HOLD, APPROVAL_HOLD, UNKNOWN_HOLD),
    FAILED: (
        *PROVIDER_OUTAGES,
        *("provider_rejected", "context_too_long", "reasoning_refused"),
        *("no_kernel", "repeating", "crash_loop", "cancelled"),
    ),
}
OUTCOMES = [describe(state, why) for state, reasons in _REASONS.items() for why in ("", *reasons)]
