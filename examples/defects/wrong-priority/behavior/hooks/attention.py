from wakeful_runtime import AttentionDecision, Event

PRIORITIES = {"mention": "directed", "dm": "ambient", "reply": "directed"}


def attention(event: Event) -> AttentionDecision:
    if event.addressed:
        kind = event.source.rpartition(".")[2]
        return AttentionDecision.wake(PRIORITIES.get(kind, "directed"), "addressed to me")
    return AttentionDecision.ignore("not addressed to me")
