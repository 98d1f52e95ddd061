"""Scores entries: BM25 and closeness in meaning, each shared with the messages nearby."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from wakeful_turns.memory.terms import terms

# An answer seldom repeats the question's words. So a message lends its own to this many on each
# side, at this share for each step away.
REACH = 2
_SHARE = 0.6
# And at this share to the next, if it asks something.
_ANSWER_SHARE = 0.85
# BM25's, for terms that count once each.
_K1, _B = 1.2, 0.3
# For what was said by someone whom the query names.
_NAMED = 1.2
# What the best match in meaning is worth, beside the best match in words.
_MEANING = 0.5
# The constant of reciprocal rank fusion. A small one suits a short list.
_FUSION = 10
EXCERPT_LENGTH = 1500

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Candidate:
    id: int
    speaker: str
    # How many terms it has, and which of the query's.
    length: int
    matched: Sequence[int]
    asks: bool


def rarity(matches: float, entries: float) -> float:
    return math.log(1 + (max(entries - matches, 0) + 0.5) / (matches + 0.5))


def rank(
    passages: Sequence[Sequence[Candidate]],
    rarities: Mapping[int, float],
    closeness: Mapping[int, float],
) -> list[int]:
    """Best first, and latest first among equals. Each passage is a run of entries, in order."""
    candidates = {one.id: one for passage in passages for one in passage}
    if not candidates:
        return []
    shares = _shares(passages)
    usual = fmean(one.length for one in candidates.values()) or 1
    weights: dict[int, dict[int, float]] = defaultdict(dict)
    for one in candidates.values():
        for term in one.matched:
            weights[term][one.id] = rarities[term] / (1 + _K1 * (1 - _B + _B * one.length / usual))

    scores = dict.fromkeys(candidates, 0.0)
    for by_entry in weights.values():
        for entry, weight in _spread(by_entry, shares).items():
            scores[entry] += weight
    best = max(scores.values()) or 1
    for entry, close in _spread(closeness, shares).items():
        scores[entry] += _MEANING * best * close
    speakers = {one.speaker for one in candidates.values()}
    named = {speaker for speaker in speakers if not rarities.keys().isdisjoint(terms(speaker))}
    for one in candidates.values():
        scores[one.id] *= _NAMED if one.speaker in named else 1
    return sorted(filter(scores.get, scores), key=lambda entry: (-scores[entry], -entry))


def _shares(passages: Iterable[Sequence[Candidate]]) -> dict[int, dict[int, float]]:
    """By lender, then by borrower."""
    shares: dict[int, dict[int, float]] = defaultdict(dict)
    for passage in passages:
        for here, lender in enumerate(passage):
            for there, borrower in enumerate(passage):
                if there == here + 1 and lender.asks:
                    shares[lender.id][borrower.id] = _ANSWER_SHARE
                elif abs(here - there) <= REACH:
                    shares[lender.id][borrower.id] = _SHARE ** abs(here - there)
    return shares


def _spread(
    weights: Mapping[int, float], shares: Mapping[int, Mapping[int, float]]
) -> dict[int, float]:
    """The greatest, not the sum: a word that is repeated all around says no more."""
    spread: dict[int, float] = {}
    for lender, weight in weights.items():
        for borrower, share in shares.get(lender, {}).items():
            spread[borrower] = max(spread.get(borrower, 0), weight * share)
    return spread


def reranked(ranked: Sequence[T], scores: Sequence[float]) -> list[T]:
    """The earlier order still counts, since a reranker sees no message's neighbours."""
    by_score = sorted(range(len(ranked)), key=lambda place: -scores[place])
    fused = {old: 1 / (_FUSION + old) + 1 / (_FUSION + new) for new, old in enumerate(by_score)}
    return [ranked[place] for place in sorted(fused, key=lambda place: (-fused[place], place))]


def excerpt(text: str, rarities: Mapping[int, float]) -> str:
    """The part that matches best. The parts overlap, so that none cuts every match short."""
    step = EXCERPT_LENGTH // 2
    parts = [text[at : at + EXCERPT_LENGTH] for at in range(0, len(text) - step, step)]
    return max(parts, key=lambda part: sum(rarities.get(term, 0) for term in terms(part)))
