"""When a recurring schedule is due. Its libraries are loaded on first use."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from wakeful.errors import InvalidError
from wakeful.text import first_line

_LONGEST = 200
_FIELDS = "minute, hour, day of the month, month and day of the week, such as `30 14 * * *`"


@dataclass(frozen=True)
class Cron:
    expression: str
    timezone: str

    @classmethod
    def checked(cls, expression: str, timezone: str) -> "Cron":
        """In this machine's time zone by default. Raises `InvalidError`."""
        from cronsim import CronSimError

        named, fields = f"{first_line(expression, 80)!r}", expression.split()
        if len(expression) > _LONGEST or len(fields) != 5 or not expression.isascii():
            raise InvalidError(f"{named} is no cron expression. Give five fields: {_FIELDS}.")
        timezone = timezone or local_timezone()
        if timezone not in available_timezones():
            raise InvalidError(
                f"{first_line(timezone, 80)!r} is no time zone. Give a name such as Asia/Shanghai."
            )
        cron = cls(" ".join(fields), timezone)
        try:
            cron.next_after(datetime.now(UTC))
        except CronSimError as error:
            raise InvalidError(f"{named} is no cron expression: {str(error).lower()}.") from None
        return cron

    def times_after(self, time: datetime) -> Iterator[datetime]:
        """In UTC. A time that a clock change skips comes after it; one it repeats comes once."""
        from cronsim import CronSim

        for local in CronSim(self.expression, time.astimezone(ZoneInfo(self.timezone))):
            # In a repeated hour, the next time on the clock may lie in the past.
            if (due := local.astimezone(UTC)) > time:
                yield (time := due)

    def next_after(self, time: datetime) -> datetime:
        for due in self.times_after(time):
            return due
        raise InvalidError(f"{self.expression!r} is never due.")

    def describe(self) -> str:
        from cronsim import CronSim

        return f"{CronSim(self.expression, datetime.now(UTC)).explain()} ({self.timezone})"


def local_timezone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        raise InvalidError("This machine's time zone has no name, so give one.") from None
