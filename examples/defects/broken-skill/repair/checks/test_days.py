from skills.durations.parse import seconds


def test_a_day_has_24_hours():
    assert seconds("1d") == seconds("24h")
