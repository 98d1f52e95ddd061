from wakeful_runtime import AttentionDecision, Event


def attention(event: Event) -> AttentionDecision:
    if event.addressed:
        return AttentionDecision.wake("directed", "addressed to me")
    if event.text.startswith("ALERT"):
        fields = dict(word.split("=", 1) for word in event.text.split() if "=" in word)
        if fields.get("severity") != "low":
            return AttentionDecision.wake("ambient", "an alert")
    return AttentionDecision.ignore("not for me")
