"""Scores entries: BM25 and closeness in meaning, each shared with the messages nearby."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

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
# For a message that asks something, since what is looked for is more often in the answer.
_ASKING = 0.85
# A message means little alone, so its neighbours' cosines are this share of its own.
_SETTING = 0.4
# So many entries gain by their meaning.
CLOSEST = 100
# What a model's favourite gains, as a share of the best score so far.
_MODEL_WEIGHT = 0.5
EXCERPT_LENGTH = 1500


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
    cosines: Mapping[int, float],
) -> dict[int, float]:
    """Best first, and latest first among equals. Each passage is a run of entries, in order."""
    candidates = {one.id: one for passage in passages for one in passage}
    if not candidates:
        return {}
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
    scores = _with_opinion(scores, _spread(_closeness(passages, cosines), shares))
    speakers = {one.speaker for one in candidates.values()}
    named = {speaker for speaker in speakers if not rarities.keys().isdisjoint(terms(speaker))}
    for one in candidates.values():
        scores[one.id] *= (_NAMED if one.speaker in named else 1) * (_ASKING if one.asks else 1)
    return _in_order(scores)


def reranked(
    passages: Sequence[Sequence[Candidate]],
    scores: Mapping[int, float],
    relevance: Mapping[int, float],
) -> dict[int, float]:
    """The earlier scores still count, since a reranker sees no message's neighbours."""
    low, high = min(relevance.values()), max(relevance.values())
    scaled = {entry: (value - low) / (high - low or 1) for entry, value in relevance.items()}
    return _in_order(_with_opinion(scores, _spread(scaled, _shares(passages))))


def _closeness(
    passages: Sequence[Sequence[Candidate]], cosines: Mapping[int, float]
) -> dict[int, float]:
    """From 0 to 1. Models differ in their range, so it is measured from the last that is kept."""
    beside: dict[int, set[int]] = defaultdict(set)
    for passage in passages:
        for earlier, later in pairwise(passage):
            beside[earlier.id].add(later.id)
            beside[later.id].add(earlier.id)
    # An entry with no cosine was too far off to be a candidate.
    least, blended = min(cosines.values(), default=0), {}
    for entry in cosines.keys() & {one.id for passage in passages for one in passage}:
        around = fmean(cosines.get(other, least) for other in beside[entry] or [entry])
        blended[entry] = (1 - _SETTING) * cosines[entry] + _SETTING * around
    best = sorted(blended, key=lambda entry: -blended[entry])[:CLOSEST]
    floor = blended[best[-1]] if len(best) == CLOSEST else 0
    above = {entry: blended[entry] - floor for entry in best if blended[entry] > floor}
    return {entry: value / above[best[0]] for entry, value in above.items()}


def _with_opinion(scores: Mapping[int, float], opinion: Mapping[int, float]) -> dict[int, float]:
    weight = _MODEL_WEIGHT * (max(scores.values()) or 1)
    return {entry: score + weight * opinion.get(entry, 0) for entry, score in scores.items()}


def _in_order(scores: Mapping[int, float]) -> dict[int, float]:
    order = sorted(scores, key=lambda entry: (-scores[entry], -entry))
    return {entry: scores[entry] for entry in order if scores[entry]}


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


def excerpt(text: str, rarities: Mapping[int, float]) -> str:
    """The part that matches best. The parts overlap, so that none cuts every match short."""
    step = EXCERPT_LENGTH // 2
    parts = [text[at : at + EXCERPT_LENGTH] for at in range(0, len(text) - step, step)]
    return max(parts, key=lambda part: sum(rarities.get(term, 0) for term in terms(part)))
