"""What the operator must know, and that is no reply to an input.

Any service raises one in its own transaction, so a crash can neither lose nor repeat it.
"""

import hashlib

from wakeful.database import Queryable

_RAISE = """
INSERT INTO notices (subject, text, session, input_id) VALUES ($1, $2, $3, $4)
ON CONFLICT DO NOTHING
"""


async def raise_notice(
    database: Queryable, text: str, *, subject: str = "", session: str = "", input_id: str = ""
) -> None:
    """Does nothing while a notice on the same subject stands. By default that is its text."""
    digest = hashlib.sha256((subject or text).encode()).hexdigest()
    await database.fetch(_RAISE, digest, text, session, input_id)
