"""Where a price comes from."""

import pytest

from wakeful.sections.spend import SpendSettings
from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.spend.prices import tariff_for

USAGE = Usage(input_tokens=1000, cached_tokens=600, cache_write_tokens=300, output_tokens=10)
ANTHROPIC = "https://api.anthropic.com"


def cost(base_url, model, usage=USAGE, **prices):
    tariff = tariff_for(SpendSettings(prices={model: prices} if prices else {}), base_url, model)
    return tariff and tariff(usage)


def test_your_own_price_comes_first_and_each_kind_of_token_has_its_rate():
    assert cost(ANTHROPIC, "claude-sonnet-5", input=2, output=10) == 2100
    assert cost(ANTHROPIC, "m", input=2, output=10, cached_input=0.1, cache_write=3) == 1260
    assert cost(ANTHROPIC, "claude-sonnet-5", input=0, output=0) == 0


def test_a_listed_price_knows_the_cache_and_is_found_behind_a_relay():
    plain = cost(ANTHROPIC, "claude-sonnet-5", Usage(input_tokens=1000, output_tokens=10))
    assert plain > cost(ANTHROPIC, "claude-sonnet-5") > 0
    assert cost("http://relay.test/v1", "claude-sonnet-5") == cost(ANTHROPIC, "claude-sonnet-5")


@pytest.mark.parametrize(
    ("base_url", "model"), [(ANTHROPIC, "unheard-of"), ("http://localhost:11434/v1", "deepseek-r1")]
)
def test_an_unknown_or_local_model_has_no_price(base_url, model):
    assert cost(base_url, model) is None
