"""A request's cost, from the operator's prices or else those that come with genai-prices."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from urllib.parse import urlsplit

from wakeful import ollama
from wakeful.sections.spend import Price, SpendSettings
from wakeful_protos.journal.v1.message_pb2 import Usage

# Gives micro-dollars, rounded up.
Tariff = Callable[[Usage], int]


def tariff_for(settings: SpendSettings, base_url: str, model: str) -> Tariff | None:
    """None if the model has no known price."""
    if price := settings.prices.get(model):
        return partial(_at_own_price, price)
    return _listed(base_url, model)


def _at_own_price(price: Price, usage: Usage) -> int:
    cost = usage.input_tokens * price.input + usage.output_tokens * price.output
    for tokens, rate in (
        (usage.cached_tokens, price.cached_input),
        (usage.cache_write_tokens, price.cache_write),
    ):
        cost += 0 if rate is None else tokens * (rate - price.input)
    return math.ceil(round(cost, 3))


@lru_cache(maxsize=256)
def _listed(base_url: str, model: str) -> Tariff | None:
    # Ollama's models are free, whatever a vendor charges for one of the same name.
    if urlsplit(base_url).port == ollama.PORT:
        return None
    # Behind a relay that the list does not know, the name alone tells whose model it is.
    for known_url in (base_url, None):
        tariff = partial(_at_listed_price, known_url, model)
        with suppress(LookupError):
            tariff(Usage())
            return tariff
    return None


def _at_listed_price(base_url: str | None, model: str, usage: Usage) -> int:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    cost = genai_prices.calc_price(counts, model, provider_api_url=base_url)
    return math.ceil(cost.total_price * 10**6)
