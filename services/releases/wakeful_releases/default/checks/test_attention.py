"""The rules of CONTRACT.md."""

import pytest
from hooks.attention import attention

from wakeful_runtime import Event


@pytest.mark.parametrize("source", ["discord.mention", "discord.dm", "discord.reply"])
def test_an_addressed_message_wakes_as_directed(source):
    decision = attention(Event(source=source, text="Are you there?"))
    assert (decision.action, decision.priority) == ("wake", "directed")


def test_a_mention_with_no_text_wakes():
    assert attention(Event(source="discord.mention", text="")).action == "wake"


def test_chatter_is_ignored_with_a_reason():
    decision = attention(Event(source="discord.ambient", text="Nice weather today."))
    assert decision.action == "ignore"
    assert decision.reason


def test_an_addressed_message_from_an_unknown_source_wakes():
    assert attention(Event(source="doorbell", text="Someone rang.")).action == "wake"
