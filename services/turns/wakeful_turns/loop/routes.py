"""Which route a request takes. The main one is number 0, and its fallbacks follow.

A turn's `failure`, `failures` and `failure_micros` are those of its present route. What the others
did in this step is in `troubles`.
"""

from wakeful_protos.journal.v1.event_pb2 import RouteTrouble, SummaryTries, Turn
from wakeful_turns.context import Entry, Preamble, Prompt, user_entry
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State, clone

SUMMARY_ROUTE = -1
# A step's tries, or a summary's.
Tries = Turn | SummaryTries


def troubles(tries: Tries) -> dict[int, RouteTrouble]:
    """The routes that have failed in this step, in order."""
    found = {trouble.route: clone(trouble) for trouble in tries.troubles}
    if tries.HasField("failure"):
        found[tries.route] = RouteTrouble(
            route=tries.route,
            failure=tries.failure,
            count=tries.failures,
            micros=tries.failure_micros,
        )
    return dict(sorted(found.items()))


def take(tries: Tries, route: int) -> None:
    """Fold a step's request."""
    if route == tries.route:
        return
    others = troubles(tries)
    own = others.pop(route, RouteTrouble())
    for name in ("troubles", "failure"):
        tries.ClearField(name)
    tries.troubles.extend(others.values())
    tries.route, tries.failures, tries.failure_micros = route, own.count, own.micros
    if own.count:
        tries.failure.CopyFrom(own.failure)


def start_over(turn: Turn) -> None:
    """Fold a new setup, whose routes may be others."""
    take(turn, 0)
    turn.ClearField("troubles")


def forget_reasoning(state: State) -> None:
    """Fold a refusal of earlier reasoning, which would otherwise fail every later request."""
    state.replace_context([_unsigned(entry) for entry in state.context])


def _unsigned(entry: Entry) -> Entry:
    if not entry.message.provider:
        return entry
    message = clone(entry.message)
    message.provider = ""
    return Entry(message, entry.input_id)


def routed(prompt: Prompt, number: int, rules: Rules) -> Prompt:
    if number == 0:
        return prompt
    setup = clone(prompt.setup)
    route = setup.summary_route if number == SUMMARY_ROUTE else setup.fallbacks[number - 1]
    setup.api, setup.provider = route.api, route.provider
    setup.parameters_json = route.parameters_json
    entries = [
        user_entry(entry.message.text + rules.text("attachment.blind"))
        if entry.has_images and not route.vision
        else entry
        for entry in prompt.entries
    ]
    return Prompt(Preamble(setup), entries)
