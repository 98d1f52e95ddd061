"""One search: candidates by word and by meaning, then their order. Every step has a bound."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from wakeful.database import Database
from wakeful.errors import InvalidError
from wakeful_protos.turns.v1.memory_pb2 import MEMORY_KIND_NOTE, MemoryEntry
from wakeful_turns.memory import queries, ranking
from wakeful_turns.memory.entries import Entries, View
from wakeful_turns.memory.models import Reranker
from wakeful_turns.memory.terms import ASKS, as_literal, terms
from wakeful_turns.memory.vectors import Vectors

_SQL = queries("search")

DEFAULT_HITS = 10
MOST_HITS = 100
_LONGEST_QUERY = 4000
_MOST_TERMS = 32
# Of a word that more entries have, only the latest count as candidates.
MOST_MATCHES = 1000
_COUNTED = 5000
_SEEDS = 200
_RERANKED = 30


@dataclass(frozen=True)
class Extent:
    """The ids between which a reader's entries lie."""

    first: int
    last: int

    def estimate(self, found: int, earliest: int, most: int) -> float:
        """How many there are in all, given the latest few. Exact if those are all."""
        if found < most:
            return found
        return found * (self.last - self.first + 1) / max(self.last - earliest + 1, found)


def check_query(query: str, limit: int) -> None:
    if not query.strip() or len(query) > _LONGEST_QUERY:
        raise InvalidError(f"A query is 1 to {_LONGEST_QUERY:,} characters.")
    if not 0 < limit <= MOST_HITS:
        raise InvalidError(f"The limit is from 1 to {MOST_HITS}.")


@dataclass(frozen=True)
class Searcher:
    database: Database
    entries: Entries
    vectors: Vectors
    reranker: Reranker

    async def search(self, view: View, query: str, limit: int) -> list[MemoryEntry]:
        ((count, earliest, last, first),) = await self.database.fetch(
            _SQL.extent, view.only_session, _COUNTED
        )
        if not count:
            return []
        extent = Extent(first, last)
        size = extent.estimate(count, earliest, _COUNTED)
        rarities, seeds = await self._by_word(view, terms(query)[:_MOST_TERMS], extent, size)
        cosines = await self.vectors.closest(view, query, size)
        seeds += list(cosines)[: ranking.CLOSEST]
        asked = set(seeds), list(rarities), *view, ranking.REACH, ASKS
        passages = [
            [ranking.Candidate(*one) for one in passage]
            for (passage,) in await self.database.fetch(_SQL.passages, *asked)
        ]
        scores = ranking.rank(passages, rarities, cosines)
        wanted = max(limit, _RERANKED) if self.reranker.usable else limit
        hits = await self.entries.load(list(scores)[:wanted], view)
        for hit in hits.values():
            if len(hit.text) > ranking.EXCERPT_LENGTH and hit.kind != MEMORY_KIND_NOTE:
                hit.text = await asyncio.to_thread(ranking.excerpt, hit.text, rarities)
                hit.shortened = True
        if relevance := await self.reranker.scores(query, list(hits.values())[:_RERANKED]):
            scores = ranking.reranked(passages, scores, dict(zip(hits, relevance, strict=False)))
        return [hits[row] for row in scores if row in hits][:limit]

    async def _by_word(
        self, view: View, asked: Sequence[int], extent: Extent, size: float
    ) -> tuple[dict[int, float], list[int]]:
        """Each term's rarity, and the entries whose terms weigh most."""
        found = await self._matches(view, [[term] for term in asked], extent)
        matches = dict(zip(asked, found, strict=True))
        rarities = {
            term: ranking.rarity(extent.estimate(len(rows), min(rows or [0]), MOST_MATCHES), size)
            for term, rows in matches.items()
        }
        common = [term for term, rows in matches.items() if len(rows) == MOST_MATCHES]
        if len(common) > 1:
            # An old entry is past each common word's bound, yet may be the one that has them all.
            (together,) = await self._matches(view, [common], extent)
            matches |= {term: matches[term] + together for term in common}
        weights: dict[int, float] = defaultdict(float)
        for term, rows in matches.items():
            for row in set(rows):
                weights[row] += rarities[term]
        return rarities, sorted(weights, key=lambda row: (-weights[row], -row))[:_SEEDS]

    async def _matches(
        self, view: View, term_sets: Sequence[list[int]], extent: Extent
    ) -> list[list[int]]:
        asked = list(map(as_literal, term_sets)), extent.first, extent.last, *view, MOST_MATCHES
        return [rows for (rows,) in await self.database.fetch(_SQL.matches, *asked)]
