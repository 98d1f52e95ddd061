"""A long, ordinary conversation, and the measure of how well a provider could cache it."""

import itertools
import json
import random
from bisect import bisect_left
from dataclasses import dataclass

from tests.fakes.provider import Answer, cells, prose, reply

STRATEGIES = ("truncate", "summarize", "state")
_WORDS = ("the", "report", "garden", "invoice", "tomorrow", "please", "check", "and", "of", "notes")


def words(chance: random.Random, least: int, most: int) -> str:
    return " ".join(chance.choices(_WORDS, k=chance.randint(least, most)))


def question(turn: int) -> str:
    return f"Question {turn}: {words(random.Random(turn), 5, 50)}"


def answer(system: str, last: str) -> Answer:
    """To a request with this system prompt and last message. One turn in four computes first."""
    chance = random.Random(last)
    if system.startswith("You write the summary"):
        return prose(words(chance, 200, 400))
    if system.startswith("You keep the record"):
        facts = {f"fact {chance.random():.6f}": words(chance, 5, 20) for _ in range(10)}
        return prose(json.dumps({"facts": facts}))
    if last.startswith("[operator") and chance.random() < 0.25:
        return cells(*(f"print({words(chance, 2, 8)!r} * 8)" for _ in range(2)))
    return reply(words(chance, 10, 80))


def script(request) -> Answer:
    return answer(request["messages"][0]["content"], request["messages"][-1]["content"])


@dataclass(frozen=True)
class Measure:
    largest_tokens: int
    fixed_tokens: int
    # Of all prompt bytes, summaries included, the share that begins the request before as well.
    repeated: float


def measure(requests) -> Measure:
    """Of chat-completions requests, at three bytes a token."""
    prompts = [_bytes(request.get("tools"), request["messages"]) for request in requests]
    repeated = sum(itertools.starmap(_shared, itertools.pairwise(prompts)))
    fixed = _bytes(requests[0]["tools"], requests[0]["messages"][:1])
    return Measure(max(map(len, prompts)) // 3, len(fixed) // 3, repeated / sum(map(len, prompts)))


def _shared(before: bytes, after: bytes) -> int:
    """The length of their common prefix."""
    return bisect_left(
        range(len(before)), True, key=lambda n: not after.startswith(before[: n + 1])
    )


def _bytes(tools, messages) -> bytes:
    """What a tokenizer gets: the texts, without the JSON around them."""
    parts = [json.dumps(tools)]
    for message in messages:
        parts += [message["role"], message["content"] or ""]
        parts += [call["function"]["arguments"] for call in message.get("tool_calls", [])]
    return "\n".join(parts).encode()
