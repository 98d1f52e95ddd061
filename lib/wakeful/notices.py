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
    digest = hashlib.sha256((subject or text).encode()).hexdigest()
    await database.fetch(_RAISE, digest, text, session, input_id, alerted)
