"""The journal: sessions, inputs, attempts and events.

`admitting` writes for admission and `working` for turns. Every service may use `reading`.
"""

from importlib import resources
from types import SimpleNamespace

from wakeful.database import load_queries

# Carries a session's name after each append, behind a `!` if an input was held or ended.
EVENTS_CHANNEL = "wakeful_events"
# Carries a session's id after admission has written to it.
WORK_CHANNEL = "wakeful_work"


def queries(name: str) -> SimpleNamespace:
    return load_queries(resources.files(__name__) / "sql" / f"{name}.sql")
