from datetime import UTC, datetime

import pytest

from tests.console.conftest import browser, open_console  # noqa: F401
from tests.discord.conftest import discord, start  # noqa: F401
from tests.integration.conftest import provider, public_site, stack  # noqa: F401
from tests.processes import eventually
from wakeful_admission.schedules import firing


class Clock:
    """Admission's time, which stands still until the test moves it."""

    def __init__(self):
        self.time = datetime.now(UTC)
        self.swept = []

    def set(self, time):
        self.time = datetime.fromisoformat(time) if isinstance(time, str) else time

    async def reach(self, time):
        """Returns once all that is due by then has been fired."""
        self.set(time)
        self.swept.clear()
        await eventually(lambda: self.time in self.swept)


@pytest.fixture
def clock(monkeypatch):
    clock, fire_due = Clock(), firing.Firing.fire_due

    async def watched(self):
        time, seconds = clock.time, await fire_due(self)
        clock.swept.append(time)
        return seconds

    monkeypatch.setattr(firing, "now", lambda: clock.time)
    monkeypatch.setattr(firing, "SWEEP_SECONDS", 0.02)
    monkeypatch.setattr(firing.Firing, "fire_due", watched)
    return clock
