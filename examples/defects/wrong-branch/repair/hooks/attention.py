from wakeful_runtime import AttentionDecision, Event


def attention(event: Event) -> AttentionDecision:
    kind = event.source.rpartition(".")[2]
    if kind in ("dm", "reply"):
        return AttentionDecision.wake("directed", "written to me")
    if kind == "mention":
        return AttentionDecision.wake("directed", "mentioned")
    return AttentionDecision.ignore("not for me")
