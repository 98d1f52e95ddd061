from hooks.attention import attention

from wakeful_runtime import Event


def test_a_mention_wakes():
    event = Event(source="discord.mention", text="Hello.")
    assert attention(event).priority == "directed"


def test_a_severe_alert_wakes():
    event = Event(source="discord.ambient", text="ALERT severity=high")
    assert attention(event).action == "wake"


def test_a_minor_alert_is_ignored():
    event = Event(source="discord.ambient", text="ALERT severity=low")
    assert attention(event).action == "ignore"
