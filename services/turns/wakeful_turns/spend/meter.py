"""Stands around each of a session's requests: reserves for it, then prices and records it."""

from collections.abc import Awaitable, Callable

from wakeful.journal.events import SPEND_HOLD, kind_of
from wakeful.limits import is_repair_session
from wakeful.sections.routes import Route
from wakeful.sections.spend import SpendSettings
from wakeful.text import dollars
from wakeful_protos.journal.v1.event_pb2 import Event, ModelFailed
from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_protos.turns.v1.turns_pb2 import ProgressKind
from wakeful_turns.context import BYTES_PER_TOKEN, Prompt
from wakeful_turns.loop.state import State
from wakeful_turns.model.apis import output_limits, with_output_limit
from wakeful_turns.model.scrubbing import OnFragment
from wakeful_turns.spend.batch import Ending
from wakeful_turns.spend.budget import Budget
from wakeful_turns.spend.prices import tariff_for
from wakeful_turns.spend.share import CapReachedError, Share
from wakeful_turns.spend.ticket import Line, Ticket

Send = Callable[[Prompt, OnFragment], Awaitable[Event]]


class Meter:
    def __init__(
        self, budget: Budget, settings: SpendSettings, session_id: int, session: str, route: Route
    ) -> None:
        self._budget = budget
        self._route = route
        self._session_id = session_id
        self._repairs = is_repair_session(session)
        self._turn_cap = round(settings.turn_usd * 10**6)
        self._tariff = tariff_for(settings, route.base_url, route.name)
        self._least_output, self._most_output = output_limits(route)

    async def complete(
        self, send: Send, prompt: Prompt, on_fragment: OnFragment, state: State, purpose: str
    ) -> Event:
        """If a cap has no room, nothing is sent, and the event is a failure that says so."""
        share, input_tokens = self._budget.share(), prompt.tokens
        ticket = self._ticket(state, purpose, input_tokens)
        try:
            if self._tariff:
                self._fit_turn(state, share, ticket)
            await self._budget.reserve(share, ticket)
        except CapReachedError as cap:
            return Event(model_failed=ModelFailed(reason=SPEND_HOLD, detail=str(cap)))

        written = 0

        def count(kind: ProgressKind.ValueType, text: str) -> None:
            nonlocal written
            written += len(text)
            on_fragment(kind, text)

        ending: Ending = "cancelled"
        usage, began = Usage(), True
        try:
            if ticket.output_tokens < self._most_output:
                prompt = with_output_limit(prompt, ticket.output_tokens)
            event = await send(prompt, count)
            usage = getattr(event, kind_of(event)).usage
            ending = "failed" if event.HasField("model_failed") else "answered"
            began = ending == "answered" or written > 0 or self._stalled(event)
            return event
        finally:
            if began and not usage.input_tokens:
                usage.input_tokens, usage.estimated = input_tokens, True
            # An answer that broke off may have reported only its first token.
            counted = ending == "answered" and usage.output_tokens
            if not counted and written // BYTES_PER_TOKEN > usage.output_tokens:
                usage.output_tokens, usage.estimated = written // BYTES_PER_TOKEN, True
            self._budget.settle(share, ticket, ending, self._priced(usage))

    def _ticket(self, state: State, purpose: str, input_tokens: int) -> Ticket:
        whose = "repair" if self._repairs else _whose(state)
        line = Line(self._session_id, self._route.name, purpose or whose)
        # A summary that is cut short is lost for good, so it had better wait for room.
        least = max(self._least_output, self._most_output // 2 if purpose else 0)
        sizes = input_tokens, least, self._most_output
        halved = whose in ("repair", "outsider")
        return Ticket(line, halved, list(state.running), self._tariff, *sizes)

    def _fit_turn(self, state: State, share: Share, ticket: Ticket) -> None:
        cost = state.turn.cost_micro_usd if state.turn else 0
        while (wanted := share.wanted(ticket).micro_usd) and cost + wanted > self._turn_cap:
            if ticket.shrink():
                continue
            remedy = "Continue gives it a new turn." if cost else "Raise the cap and restart first."
            raise CapReachedError(
                f"The cap is {dollars(self._turn_cap)} a turn (spend.turn_usd). This turn has used "
                f"{dollars(cost)}, and the next request may use {dollars(wanted)}. {remedy}"
            )

    def _stalled(self, event: Event) -> bool:
        """A model that thinks in silence is paid for all the same."""
        return event.diagnostics.duration_ms >= self._route.stall_seconds * 1000

    def _priced(self, usage: Usage) -> Usage:
        if self._tariff:
            usage.priced, usage.cost_micro_usd = True, self._tariff(usage)
        return usage


def _whose(state: State) -> str:
    """A turn that serves several inputs counts for the most trusted."""
    whose = "outsider"
    for item in state.running.values():
        if not (admitted := item.admitted).taint:
            if not (admitted.own and admitted.source in ("schedule", "timer")):
                return "operator"
            whose = "schedule"
    return whose
