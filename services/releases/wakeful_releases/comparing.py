"""Holds two hooks' decisions on the same events against each other, out of the sandbox's reach."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from wakeful.behavior.symptoms import SKIPPED, described
from wakeful.behavior.vocabulary import Vocabulary, name_of
from wakeful.hook_events import fallback
from wakeful_protos.journal.v1 import attention_pb2 as pb
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.releases.v1.release_pb2 import Release
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.recorded import RecordedInput
from wakeful_releases.verdicts import sentence

_MOST_KINDS = 5


@dataclass(frozen=True)
class Pair:
    event: HookEvent
    # On the active release, and on the candidate.
    before: Attention
    after: Attention
    # None for an event that a check made up.
    real: RecordedInput | None

    @property
    def flag(self) -> pb.Flag.ValueType:
        return self.real.flag if self.real else pb.FLAG_UNSPECIFIED

    @property
    def differs(self) -> bool:
        was, now = ((name_of(each), each.reason) for each in (self.before, self.after))
        return was != now and self.before.fault.kind != SKIPPED

    @property
    def silenced(self) -> bool:
        return self._wakes(self.before) and not self._wakes(self.after)

    @property
    def newly_fails(self) -> bool:
        is_new = not self.before.HasField("fault") or self.before.fault.kind == SKIPPED
        return self.after.HasField("fault") and is_new

    @property
    def breaks_flag(self) -> bool:
        return self._obeys_flag(self.before) and not self._obeys_flag(self.after)

    @property
    def is_mended(self) -> bool:
        """For an input of a case."""
        if self.flag or self.after.HasField("fault"):
            return self._obeys_flag(self.after) and not self.after.HasField("fault")
        if self.real is None or self.real.decision.HasField("fault") or not self.event.addressed:
            return True
        return self.after.heed in (pb.HEED_DIRECTED, pb.HEED_AMBIENT) and (
            self.after.heed == pb.HEED_DIRECTED or self.real.decision.heed != pb.HEED_AMBIENT
        )

    def _wakes(self, decision: Attention) -> bool:
        return (decision.heed or fallback(self.event.addressed)) != pb.HEED_IGNORE

    def _obeys_flag(self, decision: Attention) -> bool:
        return bool(self.flag) and self._wakes(decision) == (self.flag == pb.FLAG_SHOULD_WAKE)


class Comparison:
    """Its sentences hold counts, Wakeful's own names and the candidate's, and nothing else."""

    def __init__(
        self, pairs: Sequence[Pair], case: Collection[str], candidate: Release, new_contract: bool
    ) -> None:
        self._pairs = pairs
        self._case = [pair for pair in pairs if pair.real and pair.real.id in case]
        self._words = Vocabulary(candidate)
        self._new_contract = new_contract
        wanted = [p.event for p in pairs if p.silenced and p.flag == pb.FLAG_SHOULD_IGNORE]
        self._flagged_sources = {event.source for event in wanted}
        flagged = {(event.source, event.text) for event in wanted}
        self._silenced = [
            p for p in pairs if p.silenced and (p.event.source, p.event.text) not in flagged
        ]

    def refusals(self) -> Iterator[str]:
        if failing := [pair for pair in self._case if not pair.is_mended]:
            yield self._listed(sentence("case_fails"), failing)
        if broken := [pair for pair in self._pairs if pair.breaks_flag]:
            yield self._listed(sentence("against_flags"), broken)
        if failing := [pair for pair in self._pairs if pair.real and pair.newly_fails]:
            yield self._listed(sentence("newly_fails"), failing)
        unmatched = [p for p in self._silenced if p.event.source not in self._flagged_sources]
        if unmatched and not self._new_contract:
            yield self._listed(sentence("silences"), unmatched)

    def reservations(self) -> Iterator[str]:
        if unflagged := [pair for pair in self._silenced if pair.real]:
            yield sentence("would_ignore", count=len(unflagged))

    def findings(self) -> Iterator[str]:
        real = [pair for pair in self._pairs if pair.real]
        changed = [pair for pair in real if name_of(pair.before) != name_of(pair.after)]
        if real:
            yield self._listed(sentence("decides", count=len(real), changed=len(changed)), changed)

    def _listed(self, heading: str, pairs: Sequence[Pair]) -> str:
        kinds = Counter(map(self._kind, pairs)).most_common(_MOST_KINDS)
        lines = "".join(f"\n  {count} x {kind}" for kind, count in kinds)
        return f"{heading}{':' if lines else '.'}{lines}"

    def _kind(self, pair: Pair) -> str:
        source = self._words.source(pair.event.source)
        origin = "" if pair.real else " from a check"
        after = name_of(pair.after)
        if pair.after.HasField("fault"):
            after = described(self._words.symptom(pair.after.fault))
        return f"{source}{origin}: {name_of(pair.before)} -> {after}"
