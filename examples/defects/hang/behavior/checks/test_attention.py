from hooks.attention import attention

from wakeful_runtime import Event


def test_a_mention_wakes():
    event = Event(source="discord.mention", text="Hello.")
    assert attention(event).priority == "directed"


def test_an_outage_wakes():
    event = Event(source="discord.ambient", text="Outage!")
    assert attention(event).action == "wake"


def test_code_is_not_read():
    event = Event(source="discord.ambient", text="Run `grep outage`.")
    assert attention(event).action == "ignore"
