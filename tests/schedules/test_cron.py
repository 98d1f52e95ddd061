import random
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from wakeful.cron import Cron
from wakeful.errors import InvalidError


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("30 14 * * *", "2030-03-09T00:00Z", ["03-09 19:30", "03-10 18:30"]),
        # 02:30 does not exist on the first day, and 01:30 comes twice on the second.
        ("30 2 * * *", "2030-03-10T00:00Z", ["03-10 07:00", "03-11 06:30"]),
        ("30 1 * * *", "2030-11-03T00:00Z", ["11-03 05:30", "11-04 06:30"]),
        ("30 1 * * *", "2030-11-03T06:10Z", ["11-04 06:30", "11-05 06:30"]),
        ("0,30 2 * * *", "2030-03-10T00:00Z", ["03-10 07:00", "03-11 06:00"]),
        ("0 * * * *", "2030-11-03T04:30Z", ["11-03 05:00", "11-03 06:00"]),
    ],
)
def test_a_clock_change_neither_drops_a_run_nor_repeats_one(expression, after, expected):
    times = Cron.checked(expression, "America/New_York").times_after(datetime.fromisoformat(after))
    assert [f"{time:%m-%d %H:%M}" for time in islice(times, 2)] == expected


def test_a_daily_schedule_runs_once_a_day_however_late_each_run_is():
    chance = random.Random(0)
    for zone in "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Shanghai":
        for hour in range(4):
            cron, time = Cron(f"15 {hour} * * *", zone), datetime(2030, 1, 1, tzinfo=UTC)
            first = cron.next_after(time)
            for _ in range(366):
                due = cron.next_after(time)
                time = due + timedelta(seconds=chance.randrange(7200))
            assert due - first == timedelta(days=365)


@pytest.mark.parametrize(
    ("expression", "zone", "problem"),
    [
        ("* * * * * *", "UTC", "five fields"),
        ("61 * * * *", "UTC", "bad minute"),
        ("* \0 * * *", "UTC", "bad hour"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        ("0 0 */30 2 1#2", "UTC", "never due"),
        ("0 0 * * *", "Shanghai", "no time zone"),
        ("0 0 * * *", "../UTC", "no time zone"),
    ],
)
def test_a_wrong_time_is_refused_with_its_cause(expression, zone, problem):
    with pytest.raises(InvalidError, match=problem):
        Cron.checked(expression, zone)
