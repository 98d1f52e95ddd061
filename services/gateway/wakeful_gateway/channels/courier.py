"""Posts a run of parts in order, each once, through any crash."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from wakeful_gateway.channels import SQL
from wakeful_gateway.channels.interface import Channel, Post, RejectedError, session_of
from wakeful_gateway.channels.leadership import Lead

# How far the database's clock may be ahead of the chat service's.
_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class Courier:
    channel: Channel
    lead: Lead

    async def deliver(self, key: str, place: str, parts: Sequence[Post]) -> None:
        """Safe to repeat until the caller, as it records the outcome, removes the delivery."""
        session = session_of(self.channel, place)
        for number in range(await self._parts_done(key, place, parts), len(parts)):
            await self.lead.fetch(SQL.try_part, key, number, session)
            nonce = hashlib.sha256(f"{key} {number}".encode()).hexdigest()[:24]
            position = await self.channel.post(place, parts[number], nonce)
            await self.lead.fetch(SQL.finish_part, key, number, session, position)

    async def _parts_done(self, key: str, place: str, parts: Sequence[Post]) -> int:
        """A nonce is honoured for minutes only, so a part in doubt is looked for first."""
        session = session_of(self.channel, place)
        rows = await self.lead.fetch(SQL.delivery, key)
        done, tried_at, follows = rows[0] if rows else (0, None, 0)
        if tried_at:
            after = max(follows, self.channel.position_at(tried_at - _SKEW))
            with suppress(RejectedError):
                if position := await self.channel.find(place, parts[done], after):
                    await self.lead.fetch(SQL.finish_part, key, done, session, position)
                    done += 1
        return int(done)
