from hooks.attention import attention

from wakeful_runtime import Event


def test_a_mention_wakes():
    event = Event(source="discord.mention", text="Hello.")
    assert attention(event).priority == "directed"


def test_a_direct_message_wakes():
    event = Event(source="discord.dm", text="Hello.")
    assert attention(event).action == "wake"


def test_chatter_is_ignored():
    event = Event(source="discord.ambient", text="Nice weather today.")
    assert attention(event).action == "ignore"
