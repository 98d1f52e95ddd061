"""The embedder and the reranker. Search goes on without one that fails."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import ClassVar, Protocol, TypeVar

from wakeful.database import Database
from wakeful.errors import UnavailableError
from wakeful.memory import TEST_SECONDS
from wakeful.notices import raise_notice
from wakeful.sections.memory import MemoryRoute
from wakeful.text import Redactor, first_line, visible
from wakeful_protos.turns.v1.memory_pb2 import MemoryEntry, MemoryModel

# How long a model that has failed is left alone.
REST_SECONDS = 30
# One that keeps a search waiting is left twice as long each time, up to this.
_LONGEST_REST = 960
_SEARCH_SECONDS = 10
# Enough for a local model's download, and less than a caller waits.
_PATIENT_SECONDS = TEST_SECONDS - 20
_LONGEST_TEXT = 1000
_PROBE = "Is anybody there?"

T = TypeVar("T")


class ModelError(Exception):
    """The model is not configured, is resting, or has just failed."""


class RejectedError(ModelError):
    """If the model answers a probe after this, it was the text that was at fault."""


class Backend(Protocol):
    async def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]: ...

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]: ...

    async def close(self) -> None: ...


class Model:
    role: ClassVar[str]

    def __init__(self, route: MemoryRoute | None, database: Database, redact: Redactor) -> None:
        self.name = route.name if route else ""
        self._route = route
        self._database = database
        self._redact = redact
        self._fault = ""
        self._rest = REST_SECONDS
        self._rests_until = 0.0

    @property
    def usable(self) -> bool:
        return bool(self.name) and time.monotonic() >= self._rests_until

    async def test(self) -> MemoryModel:
        self._rests_until = 0
        with suppress(ModelError):
            await self._ask(self._probe, _PATIENT_SECONDS)
        return MemoryModel(role=self.role, name=self.name, fault=self._fault)

    async def close(self) -> None:
        if "_backend" in vars(self):
            await self._backend.close()

    @cached_property
    def _backend(self) -> Backend:
        from wakeful_turns.memory import local, remote

        route = self._route
        return remote.Remote(route) if route and route.base_url else local.Local(self.name)

    def _probe(self) -> Awaitable[object]:
        raise NotImplementedError

    async def _ask(self, call: Callable[[], Awaitable[T]], seconds: float) -> T:
        if not self.usable:
            raise ModelError
        try:
            async with asyncio.timeout(seconds):
                answer = await call()
        except Exception as error:  # A local model can raise anything.
            await self._failed(error, seconds)
            raise ModelError from error
        self._fault, self._rest = "", REST_SECONDS
        return answer

    async def _failed(self, error: Exception, seconds: float) -> None:
        cause = f"no answer in {seconds} seconds" if isinstance(error, TimeoutError) else str(error)
        cause = visible(first_line(self._redact(cause or type(error).__name__))).rstrip(".")
        is_news = not self._fault
        self._fault = f"The {self.role} {self.name} failed: {cause}. Check memory.{self.role}."
        # Searches that waited side by side count as one.
        if isinstance(error, TimeoutError) and not is_news and self.usable:
            self._rest = min(2 * self._rest, _LONGEST_REST)
        self._rests_until = time.monotonic() + self._rest
        if is_news:
            with suppress(UnavailableError):
                text = f"{self._fault} Memory is searched without it meanwhile."
                await raise_notice(self._database, text, subject=f"memory.{self.role}")


class Embedder(Model):
    role = "embedder"

    async def query(self, query: str) -> list[float]:
        """Empty if the model fails."""
        asked = [query[:_LONGEST_TEXT]]
        with suppress(ModelError):
            return (await self._ask(lambda: self._embed_most(asked, True), _SEARCH_SECONDS))[0]
        return []

    async def entries(self, entries: Sequence[MemoryEntry]) -> list[list[float]]:
        """An entry that the model rejects gets an empty vector, and holds up no other."""
        texts = list(map(_as_text, entries))
        return await self._ask(lambda: self._embed_most(texts), _PATIENT_SECONDS) if texts else []

    def _probe(self) -> Awaitable[object]:
        return self._embed([_PROBE], query=False)

    async def _embed_most(self, texts: Sequence[str], query: bool = False) -> list[list[float]]:
        try:
            return await self._embed(texts, query=query)
        except RejectedError:
            await self._probe()
        if half := len(texts) // 2:
            return await self._embed_most(texts[:half]) + await self._embed_most(texts[half:])
        return [[]]

    async def _embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        vectors = await self._backend.embed(texts, query=query)
        if len(vectors) != len(texts) or not all(map(_are_numbers, vectors)):
            raise ModelError("it did not give one vector of numbers for each text")
        return vectors


class Reranker(Model):
    role = "reranker"

    async def scores(self, query: str, entries: Sequence[MemoryEntry]) -> list[float]:
        """One for each entry, or none."""
        if len(entries) > 1:
            texts = list(map(_as_text, entries))
            with suppress(ModelError):
                return await self._ask(lambda: self._rerank_or_not(query, texts), _SEARCH_SECONDS)
        return []

    def _probe(self) -> Awaitable[object]:
        return self._rerank(_PROBE, ["Yes.", "No."])

    async def _rerank_or_not(self, query: str, texts: Sequence[str]) -> list[float]:
        try:
            return await self._rerank(query, texts)
        except RejectedError:
            await self._probe()
        return []

    async def _rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        scores = await self._backend.rerank(query[:_LONGEST_TEXT], texts)
        if len(scores) != len(texts) or not _are_numbers(scores):
            raise ModelError("it did not give one score for each text")
        return scores


def _as_text(entry: MemoryEntry) -> str:
    return f"{entry.speaker}: {entry.text[:_LONGEST_TEXT]}"


def _are_numbers(values: Sequence[float]) -> bool:
    return bool(values) and all(map(math.isfinite, values))
