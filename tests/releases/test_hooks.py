from tests.releases.operating import DEFAULT, chatter, mention, verdicts


async def test_the_default_wakes_when_addressed_and_ignores_the_rest(releases):
    decisions = await releases.attend(mention(), chatter(), mention(""))
    assert verdicts(decisions) == ["directed", "ignore", "directed"]
    assert decisions[1].reason == "not addressed to me"
    assert {each.release_id for each in decisions} == {DEFAULT.id}
