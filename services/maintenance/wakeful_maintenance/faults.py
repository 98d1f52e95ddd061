"""The failures that no change of behavior can mend. They raise a notice, and never a repair."""

from collections.abc import Callable

from wakeful.journal.events import REPLIED
from wakeful.sandbox import denials
from wakeful_maintenance.patterns import Pattern
from wakeful_protos.journal.v1.event_pb2 import CELL_STATUS_LIMIT, CellFinished, Event
from wakeful_protos.maintenance.v1.case_pb2 import CASE_KIND_FAULT, CASE_KIND_TURN

_DOCTOR = "`wakeful doctor` looks for the cause."
_RETRY = f"{_DOCTOR} The messages wait in the inbox, to be retried."


def _fault(title: str, advice: str) -> Pattern:
    """Told of the first time."""
    return Pattern.of(CASE_KIND_FAULT, title, advice=advice)


def _habit(title: str, advice: str) -> Pattern:
    """Told of once it recurs."""
    return Pattern.of(CASE_KIND_TURN, title, advice=advice)


HOOK_UNAVAILABLE = _fault(
    "The attention hook could not be run", f"Addressed messages woke the agent anyway. {_DOCTOR}"
)

_PROVIDER = _fault("The model's provider fails", _RETRY)
_DISK = _fault("The disk is full", "Free some space where the workspaces are.")
_LIMIT = _fault("A cell ran into a limit of the sandbox", "The `sandbox` settings raise them.")
_DENIAL = _fault(
    "The sandbox denied a cell", "The agent was told why. If it needs a folder, add a mount."
)
_REFUSAL = _habit("Calls to the world keep being refused", "The scratchpad shows each cause.")
_BY_REASON = {
    "provider_auth": _fault("The model's provider refuses the key", "Run `wakeful setup`."),
    "provider_quota": _fault("The account with the model's provider has run out", _RETRY),
    "provider_unreachable": _fault("The model's provider cannot be reached", _RETRY),
    "context_too_long": _fault("Requests do not fit the model", "Check model.context_tokens."),
    "no_kernel": _fault("No kernel could be started", _RETRY),
    "crash_loop": _fault("Wakeful crashes on a message", "Its log has the cause."),
    "silent": _habit(
        "Turns end with nothing sent", "The model may be too weak to keep to `local.send`."
    ),
    "step_budget": _habit("Turns run out of steps", "turns.max_steps allows more."),
    "time_budget": _habit("Turns run out of time", "turns.max_seconds allows more."),
    # A cap on spending raises its own notice.
    "spend_budget": _habit("Turns run out of tokens or money", ""),
}


def _is_a_reply(event: Event) -> bool:
    return event.HasField("turn_ended") and any(each.state == REPLIED for each in event.changes)


def _is_the_hooks_decision(event: Event) -> bool:
    attention = event.attention_decided.attention
    return bool(attention.release_id) and not attention.HasField("fault")


# For each outage, by its fingerprint: whether an event shows it to be over.
ENDED_BY: dict[str, Callable[[Event], bool]] = {
    HOOK_UNAVAILABLE.fingerprint: _is_the_hooks_decision,
    _PROVIDER.fingerprint: _is_a_reply,
    **{
        outage.fingerprint: _is_a_reply
        for reason, outage in _BY_REASON.items()
        if reason.startswith("provider_") or reason == "no_kernel"
    },
}


def in_turn(reason: str) -> Pattern | None:
    return _BY_REASON.get(reason, _PROVIDER if reason.startswith("provider_") else None)


def ends_turns(pattern: Pattern) -> bool:
    return pattern in (_PROVIDER, *_BY_REASON.values())


def in_cell(finished: CellFinished) -> Pattern | None:
    if finished.status == CELL_STATUS_LIMIT:
        return _LIMIT
    if "No space left on device" in finished.text:
        return _DISK
    if finished.error_type == "CallRefused":
        return _REFUSAL
    return _DENIAL if denials.notes(finished.text) else None
