"""The journal: sessions, inputs, attempts and events.

`admitting` writes for admission and `working` for turns. Every service may use `reading`
and `following`.
"""

from types import SimpleNamespace

# Carries the names of the sessions that a commit appended to, with spaces between them. A name is
# behind a `!` if an input was held or ended.
EVENTS_CHANNEL = "wakeful_events"
# A commit without a `!` is sure to be notified only while a connection that has run this is open.
WATCHING = "SELECT pg_advisory_lock_shared(hashtext('watching'))"
# Carries the ids of the sessions that admission has written to, with spaces between them.
WORK_CHANNEL = "wakeful_work"


def queries(name: str) -> SimpleNamespace:
    # Clients import this package for its states, and should not wait for the database's driver.
    from importlib import resources

    from wakeful.database import load_queries

    return load_queries(resources.files(__name__) / "sql" / f"{name}.sql")
