"""`wakeful spend`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json, connected

app = typer.Typer()

Days = Annotated[int, typer.Option(min=1, max=366, help="How many days, up to today.")]
Requests = Annotated[
    int, typer.Option(min=0, max=10_000, help="List this many of the latest requests, not sums.")
]


@app.command()
def spend(days: Days = 30, requests: Requests = 0, as_json: Json = False) -> None:
    """Show what requests to models have cost, and the caps."""
    from wakeful_cli import spend

    connected(spend.show, days, requests, as_json=as_json)
