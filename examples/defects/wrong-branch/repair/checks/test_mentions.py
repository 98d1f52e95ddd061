from hooks.attention import attention

from wakeful_runtime import Event


def test_a_person_can_mention_the_agent():
    event = Event(source="discord.mention", text="Hello.")
    assert attention(event).priority == "directed"
