"""Groups failures into cases, starts repairs, and judges them.

`observer` finds failures with `signals`, and `cases` counts them. `repairs` starts and ends
repairs, each with a `brief`. `activations` and `assessing` follow what the agent made live.
"""

from importlib import resources
from types import SimpleNamespace

from wakeful.database import load_queries


def queries(name: str) -> SimpleNamespace:
    return load_queries(resources.files(__name__) / "sql" / f"{name}.sql")
