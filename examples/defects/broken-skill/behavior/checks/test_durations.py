from skills.durations.parse import seconds


def test_hours_and_minutes_add_up():
    assert seconds("1h30m") == 5400
