"""The web console: its pages, its sign-in, and the methods that it needs."""

from importlib.resources import files

from wakeful.database import load_queries

SQL = load_queries(files(__name__) / "queries.sql")
# A page ends once it is this large.
PAGE_BYTES = 1 << 20
