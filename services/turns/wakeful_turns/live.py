"""The live drivers for the clock and the model."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import urlsplit

from wakeful.journal.events import now_micros
from wakeful.journal.working import Claim
from wakeful.sections.routes import Route, Routes
from wakeful.telemetry import SESSION, Attributes
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.decide import Request
from wakeful_turns.loop.routes import SUMMARY_ROUTE
from wakeful_turns.loop.state import State
from wakeful_turns.spans import OPERATION, TurnSpans
from wakeful_turns.spend.meter import Meter
from wakeful_turns.workshop import Workshop

_PROVIDER_NAMES = {
    "api.deepseek.com": "deepseek",
    "generativelanguage.googleapis.com": "gcp.gemini",
}


def provider_name(route: Route) -> str:
    """For spans. The conventions name any other compatible server after the API it speaks."""
    spoken = "anthropic" if route.api == "messages" else "openai"
    return _PROVIDER_NAMES.get(urlsplit(route.base_url).hostname or "", spoken)


def _attributes(route: Route, session: str) -> Attributes:
    return {
        OPERATION: "chat",
        SESSION: session,
        "gen_ai.provider.name": provider_name(route),
        "gen_ai.request.model": route.name,
        "server.address": urlsplit(route.base_url).hostname or "",
    }


class WallClock:
    def now(self, seq: int) -> int:
        return now_micros()

    async def sleep(self, until_micros: int) -> None:
        await asyncio.sleep((until_micros - now_micros()) / 10**6)


class LiveModel:
    def __init__(
        self,
        shop: Workshop,
        routes: Routes,
        claim: Claim,
        spans: TurnSpans,
        load_file: Callable[[str], Awaitable[bytes]],
        state: Callable[[], State],
    ) -> None:
        session = claim.name or ""
        self._state = state
        self._load_file = load_file
        self._models = shop.models
        self._spans = spans
        self._publish = partial(shop.followers.publish, session)
        numbered = dict(enumerate([routes, *routes.fallbacks]))
        numbered |= {SUMMARY_ROUTE: routes.summary} if routes.summary else {}
        meter = partial(Meter, shop.budget, shop.settings.spend, claim.session_id, session)
        self._routes = {n: (r, meter(r), _attributes(r, session)) for n, r in numbered.items()}
        self._last_route = 0

    async def answer(self, request: Request) -> Event:
        route, meter, attributes = self._routes[request.route]
        if not request.purpose and request.route != self._last_route:
            self._last_route = request.route
            # Their images must be loaded again, to be encoded for this route.
            for entry in self._state().context:
                entry.encoded = None
        with self._spans.request(f"chat {route.name}", attributes) as span:
            event = await meter.complete(
                partial(self._models.complete, route),
                await request.prompt.with_images(self._load_file),
                partial(self._publish, request.seq),
                self._state(),
                "summary" if request.purpose else "",
            )
            if event.HasField("model_failed"):
                event.model_failed.jitter = random.randrange(1000)
                span.fail(event.model_failed.reason)
                return event
            usage = event.model_responded.usage
            span.attributes |= {
                "gen_ai.response.model": event.diagnostics.response_model,
                "gen_ai.usage.input_tokens": usage.input_tokens,
                "gen_ai.usage.output_tokens": usage.output_tokens,
                "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
            }
            return event
