"""A compaction in one line."""

from wakeful_protos.journal.v1 import context_pb2 as cx
from wakeful_protos.journal.v1.event_pb2 import Compacted

_CAUSES = {
    cx.COMPACTION_CAUSE_FULL: "full",
    cx.COMPACTION_CAUSE_TOO_LONG: "too long for the provider",
    cx.COMPACTION_CAUSE_IMAGES: "images refused",
}


def gist(compacted: Compacted) -> str:
    if not compacted.HasField("compaction"):
        return "checkpoint"
    account = compacted.compaction
    left = (
        f"{compacted.dropped_messages} messages ({account.dropped_tokens:,} tokens) "
        f"left the context ({_CAUSES[account.cause]})"
    )
    if account.fallback:
        return f"{left}; no summary: {account.fallback}"
    name = "record" if account.strategy == cx.STRATEGY_STATE else "summary"
    return f"{left}; {name}: {account.summary}" if account.summary else left
