"""What the hook has decided lately, for a session that must stay untainted."""

from collections.abc import Mapping

from wakeful.behavior.vocabulary import Vocabulary, name_of
from wakeful_protos.journal.v1.attention_pb2 import Attention, Flag
from wakeful_protos.releases.v1.gate_pb2 import PastDecision
from wakeful_protos.releases.v1.release_pb2 import Release
from wakeful_releases.recorded import Recorded, RecordedInput
from wakeful_releases.store import Store


async def past_decisions(store: Store, recorded: Recorded, most: int) -> list[PastDecision]:
    """The recent ones and the flagged ones, newest first."""
    inputs = await recorded.inputs([*await recorded.flagged(most), *await recorded.recent(most)])
    inputs = sorted(inputs[:most], key=lambda one: one.time, reverse=True)
    words = {
        release_id: Vocabulary(await store.release(release_id) if release_id else Release())
        for release_id in {one.decision.release_id for one in inputs}
    }
    active = await store.active()
    return [_past(one, words, active.release_id) for one in inputs]


def _past(one: RecordedInput, by_release: Mapping[str, Vocabulary], active_id: str) -> PastDecision:
    event, decision = one.event, one.decision
    words = by_release[decision.release_id]
    past = PastDecision(
        input_id=one.id,
        source=words.source(event.source),
        addressed=event.addressed,
        from_bot=event.from_bot,
        characters=len(event.text),
        decision=name_of(Attention(heed=decision.heed)),
        reason=words.reason(decision.reason),
        fault=words.symptom(decision.fault) if decision.HasField("fault") else None,
        should=Flag.Name(one.flag).removeprefix("FLAG_SHOULD_").lower() if one.flag else "",
        by_active_release=decision.release_id == active_id,
    )
    past.time.FromDatetime(one.time)
    return past
