from hooks.attention import attention

from wakeful_runtime import Event


def test_a_direct_message_is_directed():
    event = Event(source="discord.dm", text="Hello.")
    assert attention(event).priority == "directed"
