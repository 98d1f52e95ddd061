"""What the attention hook is told about an input, and what holds when it gives no decision."""

from wakeful_protos.journal.v1.attention_pb2 import HEED_DIRECTED, HEED_IGNORE, Heed
from wakeful_protos.journal.v1.event_pb2 import InputAdmitted
from wakeful_protos.releases.v1.releases_pb2 import HookEvent

# A hook decides from the start of a message, and a batch stays small.
_LONGEST_TEXT = 16_000


def hook_event(session: str, admitted: InputAdmitted) -> HookEvent:
    return HookEvent(
        source=admitted.source,
        text=admitted.text[:_LONGEST_TEXT],
        addressed=admitted.addressed,
        session=session,
        sender=admitted.sender,
        author=admitted.origin.author,
        from_bot=admitted.origin.from_bot,
        traceparent=admitted.traceparent,
        input_id=admitted.input_id,
    )


def fallback(addressed: bool) -> Heed.ValueType:
    return HEED_DIRECTED if addressed else HEED_IGNORE
