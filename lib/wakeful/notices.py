"""What the operator must know, and that is no reply to an input.

Any service raises one in its own transaction, so a crash can neither lose nor repeat it.
"""

import hashlib

from wakeful.database import Queryable

_RAISE = """
INSERT INTO notices (subject, text, session, input_id, alerted) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT DO NOTHING
"""


async def raise_notice(
    database: Queryable,
    text: str,
    *,
    subject: str = "",
    session: str = "",
    input_id: str = "",
    alerted: bool = False,
) -> None:
    """Does nothing while a notice on the same subject stands. By default that is its text.

    With `alerted`, the operator's DM hears of the matter in another way, and is spared this.
    """
    await database.fetch(_RAISE, _digest(subject or text), text, session, input_id, alerted)


async def withdraw_notice(database: Queryable, subject: str) -> None:
    """What it told of has passed."""
    await database.fetch("DELETE FROM notices WHERE subject = $1", _digest(subject))


def _digest(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()
