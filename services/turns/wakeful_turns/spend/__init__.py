"""What requests to the model cost, and the caps on that.

A session's `meter` reserves before each request, from its worker's `share` of the day's budget.
"""

from importlib.resources import files

from wakeful.database import load_queries

SQL = load_queries(files(__name__) / "queries.sql")
