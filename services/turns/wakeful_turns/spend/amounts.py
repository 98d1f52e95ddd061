"""Amounts, in the units of the four daily caps."""

from collections.abc import Iterable
from operator import add, sub
from typing import NamedTuple

from wakeful.sections.spend import SpendSettings
from wakeful.text import dollars


class Amount(NamedTuple):
    micro_usd: int = 0
    tokens: int = 0
    # The part that is for outsiders and repairs.
    half_micro_usd: int = 0
    half_tokens: int = 0

    @classmethod
    def of(cls, micro_usd: int, tokens: int, *, halved: bool) -> "Amount":
        return cls(micro_usd, tokens, micro_usd, tokens) if halved else cls(micro_usd, tokens)

    def plus(self, *others: Iterable[int]) -> "Amount":
        total: Iterable[int] = self
        for other in others:
            total = map(add, total, other)
        return Amount._make(total)

    def minus(self, other: "Amount") -> "Amount":
        return Amount._make(map(sub, self, other))

    def at_most(self, other: "Amount") -> "Amount":
        return Amount(*map(min, self, other))

    def cap_passed(self, used: "Amount", caps: "Amount") -> int | None:
        """The first cap with no room for this. A free request needs no room in dollars."""
        for number, more in enumerate(self):
            if more and used[number] + more > caps[number]:
                return number
        return None


def daily_caps(settings: SpendSettings) -> Amount:
    micro_usd, tokens = round(settings.daily_usd * 10**6), settings.daily_tokens
    return Amount(micro_usd, tokens, micro_usd // 2, tokens // 2)


def why_held(cap: int, wanted: Amount, spent: Amount, caps: Amount) -> str:
    in_tokens, halved = cap % 2, cap >= 2
    words = "{:,} tokens".format if in_tokens else dollars
    setting = "spend.daily_tokens" if in_tokens else "spend.daily_usd"
    whose = "The cap for outsiders and repairs" if halved else "The cap"
    return (
        f"{whose} is {words(caps[cap])} a day ({'half of ' * halved}{setting}). "
        f"Today has used {words(spent[cap])}, and the next request may use {words(wanted[cap])}. "
        "Held work goes on at midnight UTC, or when you raise the cap and restart."
    )
