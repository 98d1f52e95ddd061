"""What each part of the service works with."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

from opentelemetry.metrics import Counter

from wakeful.database import Database, Queryable
from wakeful.journal.reading import Reader
from wakeful.rpc.replicas import Replicas
from wakeful.sections.repair import RepairSettings
from wakeful.telemetry import Tracer
from wakeful_maintenance.releases import Releases


@dataclass(frozen=True)
class Means:
    settings: RepairSettings
    database: Database
    reader: Reader
    releases: Releases
    admission: Replicas
    tracer: Tracer
    counter: Counter

    @property
    def window(self) -> timedelta:
        return timedelta(days=self.settings.days)

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[Queryable]:
        """A transaction during which no other replica writes to the service's tables."""
        async with self.database.transaction() as transaction:
            await transaction.fetch("SELECT pg_advisory_xact_lock(hashtext('maintenance'))")
            yield transaction

    def count(self, state: str) -> None:
        """A case has entered this state."""
        self.counter.add(1, {"wakeful.case.state": state})
