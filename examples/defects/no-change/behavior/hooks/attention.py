from wakeful_runtime import AttentionDecision, Event


def attention(event: Event) -> AttentionDecision:
    if event.text.startswith("//"):
        return AttentionDecision.ignore("an aside")
    if event.addressed:
        return AttentionDecision.wake("directed", "addressed to me")
    return AttentionDecision.ignore("not addressed to me")
