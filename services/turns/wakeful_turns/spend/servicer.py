"""The turns service's report on spend."""

from dataclasses import dataclass
from datetime import timedelta

from wakeful.database import Database
from wakeful.errors import InvalidError
from wakeful.journal.events import SPEND_HOLD
from wakeful.rpc.methods import Caller
from wakeful.sections.spend import SpendSettings
from wakeful_protos.turns.v1 import turns_pb2 as api
from wakeful_protos.turns.v1.spend_pb2 import SpendEntry, SpendReport, SpendSum
from wakeful_turns.spend import SQL
from wakeful_turns.spend.budget import Budget, today

_DEFAULT_DAYS = 30
_MOST_DAYS = 366
_MOST_SESSIONS = 20
_MOST_REQUESTS = 10_000
_KEYS = ("day", "model", "purpose", "session")
_COUNTS = [field.name for field in SpendSum.DESCRIPTOR.fields if field.name != "name"]


@dataclass(frozen=True)
class SpendServicer:
    database: Database
    budget: Budget
    caps: SpendSettings

    async def ReportSpend(
        self, request: api.ReportSpendRequest, caller: Caller
    ) -> api.ReportSpendResponse:
        count = request.days or _DEFAULT_DAYS
        if not 1 <= count <= _MOST_DAYS:
            raise InvalidError(f"A report covers 1 to {_MOST_DAYS} days.")
        if not 0 <= request.requests <= _MOST_REQUESTS:
            raise InvalidError(f"A report lists 0 to {_MOST_REQUESTS:,} requests.")
        await self.budget.flush()
        last = today()
        dates = [last - timedelta(back) for back in reversed(range(count))]
        sums: dict[str, dict[str, SpendSum]] = {key: {} for key in (*_KEYS, "")}
        for row in await self.database.fetch(SQL.sums, dates[0], _MOST_SESSIONS):
            key = next((key for key in _KEYS if row[key] is not None), "")
            found = SpendSum(name=row.get(key, ""), **{name: row[name] for name in _COUNTS})
            sums[key][found.name] = found
        days = [sums["day"].get(day) or SpendSum(name=day) for day in map(str, dates)]
        [(held,)] = await self.database.fetch(SQL.held_inputs, SPEND_HOLD)
        latest = await self.database.fetch(SQL.requests, dates[0], request.requests)
        report = SpendReport(
            daily_usd=self.caps.daily_usd,
            daily_tokens=self.caps.daily_tokens,
            turn_usd=self.caps.turn_usd,
            today=days[-1],
            total=sums[""][""],
            days=days,
            models=sums["model"].values(),
            purposes=sums["purpose"].values(),
            sessions=sums["session"].values(),
            held_inputs=held,
            requests=[SpendEntry(**row) for row in latest],
        )
        return api.ReportSpendResponse(spend=report)
