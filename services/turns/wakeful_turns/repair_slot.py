"""Lets one repair run at a time, on any replica.

Maintenance starts none beside another, but a held or ended one can be freed or retried at any time.
"""

from wakeful.database import Database
from wakeful.journal.events import SETUP_HOLDS
from wakeful.journal.working import patiently

SECONDS_BETWEEN_TRIES = 1.0

_TAKE = """
INSERT INTO repair_slot AS slot (holder) VALUES ($1)
ON CONFLICT (single) DO UPDATE SET holder = $1
WHERE slot.holder = $1 OR NOT EXISTS (
    SELECT FROM attempts WHERE session_id = slot.holder AND is_open(state)
        AND (state <> 'held' OR reason = ANY ($2::text[])))
RETURNING holder
"""


async def take(database: Database, session_id: int) -> bool:
    """It is never given back: it is free once its holder has ended or is held."""
    return bool(await patiently(database.fetch, _TAKE, session_id, SETUP_HOLDS))
