from hooks.attention import attention

from wakeful_runtime import Event


def test_an_open_backtick_is_text():
    event = Event(source="discord.ambient", text="` outage")
    assert attention(event).action == "wake"
