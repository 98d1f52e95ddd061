"""Timers and recurring schedules: `book` keeps them, and `firing` admits their inputs."""

from importlib.resources import files

from wakeful.database import load_queries

SQL = load_queries(files(__name__) / "queries.sql")
