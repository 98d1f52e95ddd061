from hooks.attention import attention

from wakeful_runtime import Event


def test_an_alert_with_no_severity_wakes():
    event = Event(source="discord.ambient", text="ALERT host=a")
    assert attention(event).action == "wake"
