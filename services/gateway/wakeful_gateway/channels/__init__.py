"""Chat services. `interface` says what one must do, and only `discord` knows
Discord. The rest is the same for any of them."""

from importlib import resources

from wakeful.database import load_queries

SQL = load_queries(resources.files(__name__) / "queries.sql")
