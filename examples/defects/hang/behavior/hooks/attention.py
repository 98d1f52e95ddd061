from wakeful_runtime import AttentionDecision, Event


def without_code(text: str) -> str:
    while (start := text.find("`")) >= 0:
        end = text.find("`", start + 1)
        if end >= 0:
            text = text[:start] + text[end + 1 :]
    return text


def attention(event: Event) -> AttentionDecision:
    if event.addressed:
        return AttentionDecision.wake("directed", "addressed to me")
    if "outage" in without_code(event.text).lower():
        return AttentionDecision.wake("ambient", "someone reports an outage")
    return AttentionDecision.ignore("not for me")
