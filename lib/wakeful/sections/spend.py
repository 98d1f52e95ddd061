"""The `[spend]` section: caps, and the operator's own prices."""

from typing import Annotated

from pydantic import Field

from wakeful.sections.types import NUMBER, Section

Dollars = Annotated[float, Field(ge=0, le=10**6), NUMBER]


class Price(Section):
    """US dollars for a million tokens. Cached input costs the same as other input by default."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None


class SpendSettings(Section):
    daily_usd: Dollars = 10
    daily_tokens: Annotated[int, Field(ge=0, le=10**15), NUMBER] = 50_000_000
    turn_usd: Dollars = 3
    # By the model's name.
    prices: dict[str, Price] = Field(default_factory=dict)
