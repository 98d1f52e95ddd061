"""What the agent can look up: past conversation, notes and imported records."""

from importlib.resources import files
from types import SimpleNamespace

from wakeful.database import load_queries


def queries(name: str) -> SimpleNamespace:
    return load_queries(files(__name__) / "sql" / f"{name}.sql")
